package member

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
)

// customAPI is a group and version of custom resources, which come as JSON.
type customAPI struct {
	client rest.Interface
	scheme *runtime.Scheme
}

func newCustomAPI(config *rest.Config, client *http.Client, version schema.GroupVersion, register func(*runtime.Scheme) error) (api customAPI, err error) {
	api.scheme = runtime.NewScheme()
	err = register(api.scheme)
	metav1.AddToGroupVersion(api.scheme, version)
	config = rest.CopyConfig(config)
	config.APIPath = "/apis"
	config.ContentConfig = rest.ContentConfig{GroupVersion: &version, NegotiatedSerializer: serializer.NewCodecFactory(api.scheme).WithoutConversion()}
	if err == nil {
		api.client, err = rest.RESTClientForConfigAndClient(config, client)
	}
	return api, err
}

type objectPointer[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

type listPointer[T any] interface {
	*T
	runtime.Object
}

func listerOf[O, L any, PO objectPointer[O], PL listPointer[L]](api customAPI, resource, namespace string) lister[PL] {
	return gentype.NewClientWithList(resource, api.client, runtime.NewParameterCodec(api.scheme), namespace, func() PO { return new(O) }, func() PL { return new(L) })
}

// optionalStream is for a resource that is empty while the server does not have it.
func optionalStream[O metav1.Object, L runtime.Object, T any](f feed, resource string, client lister[L], slim func(O) (T, bool), t *table[T]) stream[O, L, T] {
	s := newStream(f, resource, client, slim, t)
	s.optional = true
	return s
}
