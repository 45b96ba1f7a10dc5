package server

import (
	"fmt"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/mcdns/mcdns/pkg/generated/openapi"
	"github.com/mcdns/mcdns/pkg/registry"
)

const hostCheckTimeout = 15 * time.Second

// NewAPIConfig returns the library's settings for this API, to which the caller
// adds serving, authentication and authorization. Priority and fairness is left
// to the host, which applies it to the requests that it passes on.
func NewAPIConfig() *genericapiserver.RecommendedConfig {
	scheme := registry.NewScheme()
	config := genericapiserver.NewRecommendedConfig(serializer.NewCodecFactory(scheme))
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.FeatureGate = utilfeature.DefaultFeatureGate
	config.ShutdownWatchTerminationGracePeriod = time.Second

	// The host merges every path that is published, and this group is not ours there.
	unpublished := []string{"/apis/" + registry.ExternalDNSGroup}
	namer := openapinamer.NewDefinitionNamer(scheme)
	config.OpenAPIConfig = genericapiserver.DefaultOpenAPIConfig(openapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIConfig.Info.Title, config.OpenAPIConfig.IgnorePrefixes = "mcdns", unpublished
	config.OpenAPIV3Config = genericapiserver.DefaultOpenAPIV3Config(openapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIV3Config.Info.Title, config.OpenAPIV3Config.IgnorePrefixes = "mcdns", unpublished
	return config
}

// unpublishExternalDNS removes the empty OpenAPI v3 documents that the library
// makes for an ignored group. In the host they would hide those of its CRDs.
func unpublishExternalDNS(api *genericapiserver.GenericAPIServer) {
	group := "apis/" + registry.ExternalDNSGroup
	api.OpenAPIV3VersionedService.DeleteGroupVersion(group)
	api.OpenAPIV3VersionedService.DeleteGroupVersion(group + "/v1alpha1")
}

// AddAdmission runs the host's admission on writes: namespace lifecycle,
// webhooks, and the kinds of policy that the host has. It needs the config's
// authorizer.
func AddAdmission(config *genericapiserver.RecommendedConfig, host *rest.Config, disabledPlugins []string) error {
	client, err := kubernetes.NewForConfig(host)
	if err != nil {
		return err
	}
	dynamicClient, err := dynamic.NewForConfig(host)
	if err != nil {
		return err
	}
	config.ClientConfig = host
	config.SharedInformerFactory = informers.NewSharedInformerFactory(client, 0)
	options := genericoptions.NewAdmissionOptions()
	options.DisablePlugins = disabledPlugins
	return options.ApplyTo(&config.Config, config.SharedInformerFactory, client, dynamicClient, config.FeatureGate, config.EffectiveVersion)
}

// UnsupportedAdmission returns the admission plugins whose kinds the host
// lacks. Such a plugin would fail every write.
func UnsupportedAdmission(host *rest.Config) ([]string, error) {
	host = rest.CopyConfig(host)
	host.Timeout = hostCheckTimeout
	client, err := kubernetes.NewForConfig(host)
	if err != nil {
		return nil, err
	}
	served, err := client.Discovery().ServerResourcesForGroupVersion(admissionregistrationv1.SchemeGroupVersion.String())
	if err != nil {
		return nil, fmt.Errorf("cannot read the host's API: %w", err)
	}
	var unsupported []string
	// These plugins are named as their kinds.
	for _, plugin := range []string{mutating.PluginName, validating.PluginName} {
		if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == plugin }) {
			unsupported = append(unsupported, plugin)
		}
	}
	return unsupported, nil
}
