package server

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"

	"github.com/mcdns/mcdns/pkg/generated/openapi"
	"github.com/mcdns/mcdns/pkg/registry"
)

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
