// Package registry is the REST storage of the API groups: strategies and
// tables, on the generic registry.
package registry

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	genericapiserver "k8s.io/apiserver/pkg/server"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/view"
)

// NewScheme returns the API's types as clients know them.
func NewScheme() *runtime.Scheme {
	scheme := newBaseScheme()
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return scheme
}

func newBaseScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	core := schema.GroupVersion{Version: "v1"}
	metav1.AddToGroupVersion(scheme, core)
	scheme.AddUnversionedTypes(core,
		&metav1.Status{}, &metav1.APIVersions{}, &metav1.APIGroupList{}, &metav1.APIGroup{}, &metav1.APIResourceList{})
	return scheme
}

// Groups returns the API groups, served from a view.
func Groups(v *view.View, publisher Publisher, systemNamespace string) []*genericapiserver.APIGroupInfo {
	scheme := NewScheme()
	domains := newStorage(scheme, v.Domains, domainKind(systemNamespace))
	serviceRecords := newStorage(scheme, v.ServiceRecords, serviceRecordKind())
	ingressRecords := newStorage(scheme, v.IngressRecords, ingressRecordKind())
	routeRecords := newStorage(scheme, v.RouteRecords, routeRecordKind())
	endpoints := newStorage(scheme, v.Endpoints, endpointKind(v, systemNamespace))
	members := newStorage(scheme, v.MemberClusters, memberKind())

	own := newGroup(scheme, v1alpha1.SchemeGroupVersion, map[string]rest.Storage{
		"domains":                  domainStorage{domains, v},
		"domains/status":           statusStorage{domains},
		"servicednsrecords":        serviceRecords,
		"servicednsrecords/status": statusStorage{serviceRecords},
		"ingressdnsrecords":        ingressRecords,
		"ingressdnsrecords/status": statusStorage{ingressRecords},
		"routednsrecords":          routeRecords,
		"routednsrecords/status":   statusStorage{routeRecords},
		"dnsendpoints":             endpointStorage{endpoints},
		"dnsendpoints/status":      statusStorage{endpoints},
		"dnsendpoints/explanation": explanationStorage{endpoints, v, publisher},
		"memberclusters":           newMemberStorage(members, v),
		"memberclusters/status":    statusStorage{members},
	})
	return []*genericapiserver.APIGroupInfo{own, externalDNSGroup(endpoints)}
}

func newGroup(scheme *runtime.Scheme, version schema.GroupVersion, storage map[string]rest.Storage) *genericapiserver.APIGroupInfo {
	// The library converts every request to an internal version. With one API
	// version, the same types can be that too.
	internal := schema.GroupVersion{Group: version.Group, Version: runtime.APIVersionInternal}
	for _, s := range storage {
		scheme.AddKnownTypes(internal, s.New())
		if lister, ok := s.(rest.Lister); ok {
			scheme.AddKnownTypes(internal, lister.NewList())
		}
	}
	utilruntime.Must(scheme.SetVersionPriority(version))

	group := genericapiserver.NewDefaultAPIGroupInfo(version.Group, scheme, metav1.ParameterCodec, serializer.NewCodecFactory(scheme))
	group.NegotiatedSerializer = withoutProtobuf{group.NegotiatedSerializer}
	group.VersionedResourcesStorageMap[version.Version] = storage
	return &group
}

// withoutProtobuf keeps clients from choosing an encoding that the types lack.
// The namespace controller would, and namespaces would stick in Terminating.
type withoutProtobuf struct{ runtime.NegotiatedSerializer }

func (s withoutProtobuf) SupportedMediaTypes() []runtime.SerializerInfo {
	return slices.DeleteFunc(slices.Clone(s.NegotiatedSerializer.SupportedMediaTypes()), func(info runtime.SerializerInfo) bool {
		return info.MediaType == runtime.ContentTypeProtobuf
	})
}
