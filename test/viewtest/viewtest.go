// Package viewtest is a view on the embedded store, without members or an API.
package viewtest

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/clock"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
	"github.com/mcdns/mcdns/pkg/store"
	"github.com/mcdns/mcdns/pkg/store/etcd"
	"github.com/mcdns/mcdns/pkg/view"
)

// Namespace is the system namespace, and that of all objects.
const Namespace = "system"

type noMembers struct{}

func (noMembers) Clusters() []records.Cluster               { return nil }
func (noMembers) Configure(string, *v1alpha1.MemberCluster) {}
func (noMembers) Discovering() bool                         { return false }
func (noMembers) WantNodeAddresses(bool)                    {}
func (noMembers) Lookup(string) records.Lookup              { return records.Lookup{} }
func (noMembers) Track(string, bool)                        {}

func (noMembers) WantGatewayAPI(bool)                              {}
func (noMembers) NamespaceLabels(string) (map[string]string, bool) { return nil, true }

// View runs until the test ends.
type View struct {
	*view.View
	Store store.Store
	t     testing.TB
}

// New returns a view that is cold until Start.
func New(t testing.TB) *View {
	s, err := etcd.OpenEmbedded(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return &View{t: t, Store: s, View: view.New(view.Config{
		Store: s, Members: noMembers{}, Resolver: noMembers{}, Clock: clock.RealClock{},
		MayServe: func() bool { return true }, SystemNamespace: Namespace, Publishing: true,
	})}
}

// Start makes the view, and some more handlers, follow the store.
func (v *View) Start(handlers ...store.Handler) {
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(v.t, store.Follow(v.t.Context(), v.Store, append(handlers, v.Apply)...)) })
	running.Go(func() { v.Run(v.t.Context()) })
	v.t.Cleanup(running.Wait)
	_, err := v.Activate(v.t.Context(), 1, 1)
	require.NoError(v.t, err)
}

func key(resource *view.Resource, name string) string {
	return resource.Prefix() + "/" + Namespace + "/" + name
}

// Put creates or replaces an object.
func (v *View) Put(resource *view.Resource, object view.Object) {
	object.SetNamespace(Namespace)
	require.NoError(v.t, resource.GuaranteedUpdate(v.t.Context(), key(resource, object.GetName()), nil, true, nil,
		storage.SimpleUpdate(func(runtime.Object) (runtime.Object, error) { return object, nil }), nil))
}

// Set makes a stored DNSEndpoint hold exactly these endpoints.
func (v *View) Set(name string, endpoints ...v1alpha1.Endpoint) {
	v.Put(v.Endpoints, &v1alpha1.DNSEndpoint{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.DNSEndpointSpec{Endpoints: endpoints}})
}

// Get reads an object.
func (v *View) Get(resource *view.Resource, name string, into view.Object) error {
	return resource.Get(v.t.Context(), key(resource, name), storage.GetOptions{}, into)
}

// Endpoint is a short way to write one, with a TTL of 60.
func Endpoint(name, recordType string, targets ...string) v1alpha1.Endpoint {
	return v1alpha1.Endpoint{DNSName: name, RecordType: recordType, RecordTTL: 60, Targets: targets}
}
