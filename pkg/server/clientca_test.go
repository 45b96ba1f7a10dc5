package server

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/util/cert"
)

func TestClientCAsAreKnownBeforeTheFirstAnswer(t *testing.T) {
	ca, _, err := cert.GenerateSelfSignedCertKey("ca", nil, nil)
	require.NoError(t, err)
	host := fake.NewClientset(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "cas"}, Data: map[string]string{"users": string(ca), "proxy": string(ca)},
	})
	config := &genericapiserver.Config{SecureServing: &genericapiserver.SecureServingInfo{}}
	var providers []dynamiccertificates.CAContentProvider
	for _, key := range []string{"users", "proxy"} {
		provider, err := dynamiccertificates.NewDynamicCAFromConfigMapController(key, "ns", "cas", key, host)
		require.NoError(t, err)
		require.NoError(t, config.Authentication.ApplyClientCert(provider, config.SecureServing))
		providers = append(providers, provider)
	}
	config.Authentication.RequestHeaderConfig = &authenticatorfactory.RequestHeaderConfig{CAContentProvider: providers[1]}

	AwaitClientCAs(config)
	require.NoError(t, config.SecureServing.ClientCA.(dynamiccertificates.ControllerRunner).RunOnce(t.Context()))
	for _, provider := range providers {
		_, known := provider.VerifyOptions()
		assert.True(t, known, provider.Name())
	}
}
