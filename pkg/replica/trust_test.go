package replica

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/authentication/request/anonymous"
	"k8s.io/apiserver/pkg/authentication/user"
)

func TestAnUnknownReplicaIsNeverAnonymous(t *testing.T) {
	n := startNode(t, newStore(t), time.Minute)
	n.awaitTerm(t)
	claim, err := encodeUser(&user.DefaultInfo{Name: "caller"})
	require.NoError(t, err)
	seenAs := func(name string, certificate []byte) string {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		request.Header.Set(userHeader, claim)
		request.TLS = &tls.ConnectionState{ServerName: name, PeerCertificates: []*x509.Certificate{{Raw: certificate}}}
		response, known, err := n.Authenticate(anonymous.NewAuthenticator(nil)).AuthenticateRequest(request)
		if require.NoError(t, err); !known {
			return ""
		}
		return response.User.GetName()
	}
	assert.Equal(t, "caller", seenAs(serverName, n.identity.der()))
	assert.Empty(t, seenAs(serverName, []byte("another")))
	assert.Equal(t, user.Anonymous, seenAs("mcdns.example", n.identity.der()))
}
