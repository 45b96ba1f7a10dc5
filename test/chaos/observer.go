package chaos

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	typed "github.com/mcdns/mcdns/pkg/generated/clientset/versioned/typed/multiclusterdns/v1alpha1"
)

// Patience is how long a test waits for what should take seconds.
const Patience = 2 * time.Minute

// Rule says what is wrong with a DNSEndpoint, or nothing.
type Rule func(*v1alpha1.DNSEndpoint) string

// Observer runs two client-go informers, one with WatchList and one without.
// It fails the test if either sees a version go back, an object that breaks the
// rule, or the deletion of one that is not labelled Transient.
type Observer struct {
	t         testing.TB
	client    typed.DNSEndpointInterface
	informers []cache.SharedInformer
}

// Transient is the label of records that a test deletes.
const Transient = "transient"

type watchListSupport bool

func (s watchListSupport) IsWatchListSemanticsUnSupported() bool { return !bool(s) }

// Observe starts an Observer, which runs until the test ends.
func Observe(t testing.TB, client typed.DNSEndpointInterface, rule Rule) *Observer {
	o := &Observer{t: t, client: client}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	t.Cleanup(func() { stop(); running.Wait() })
	for _, withWatchList := range []watchListSupport{true, false} {
		informer := cache.NewSharedInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return client.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return client.Watch(ctx, options)
			},
		}, withWatchList), &v1alpha1.DNSEndpoint{}, 0)
		require.NoError(t, informer.SetWatchErrorHandler(func(*cache.Reflector, error) {}))
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) { assert.Empty(t, rule(object.(*v1alpha1.DNSEndpoint))) },
			UpdateFunc: func(old, object any) {
				o.checkUpdate(old.(*v1alpha1.DNSEndpoint), object.(*v1alpha1.DNSEndpoint))
				assert.Empty(t, rule(object.(*v1alpha1.DNSEndpoint)))
			},
			DeleteFunc: func(object any) {
				if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
					object = tombstone.Obj
				}
				assert.Contains(t, object.(*v1alpha1.DNSEndpoint).Labels, Transient, "%s was seen to go", object.(*v1alpha1.DNSEndpoint).Name)
			},
		})
		require.NoError(t, err)
		running.Go(func() { informer.RunWithContext(ctx) })
		o.informers = append(o.informers, informer)
	}
	o.AwaitEqualToList()
	return o
}

func (o *Observer) checkUpdate(before, after *v1alpha1.DNSEndpoint) {
	order, err := resourceversion.CompareResourceVersion(before.ResourceVersion, after.ResourceVersion)
	assert.True(o.t, err == nil && order <= 0, "the version of %s went from %s to %s", after.Name, before.ResourceVersion, after.ResourceVersion)
	if order == 0 {
		assert.Equal(o.t, before.Spec, after.Spec, "one version of %s has two contents", after.Name)
	}
	if before.UID == after.UID {
		assert.LessOrEqual(o.t, before.Generation, after.Generation, "the generation of %s went back", after.Name)
	}
}

// AwaitEqualToList waits until both informers hold what a fresh list does.
func (o *Observer) AwaitEqualToList() {
	o.t.Helper()
	require.EventuallyWithT(o.t, func(t *assert.CollectT) {
		list, err := o.client.List(o.t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		want := map[string]v1alpha1.DNSEndpoint{}
		for _, item := range list.Items {
			want[item.Name] = item
		}
		for _, informer := range o.informers {
			require.True(t, informer.HasSynced())
			got := map[string]v1alpha1.DNSEndpoint{}
			for _, object := range informer.GetStore().List() {
				endpoint := *object.(*v1alpha1.DNSEndpoint)
				endpoint.TypeMeta = metav1.TypeMeta{}
				got[endpoint.Name] = endpoint
			}
			assert.Equal(t, want, got)
		}
	}, Patience, 100*time.Millisecond)
}

// Addresses returns the A targets of a DNSEndpoint's shortest name.
func Addresses(endpoint *v1alpha1.DNSEndpoint) []string {
	var shortest v1alpha1.Endpoint
	for _, e := range endpoint.Spec.Endpoints {
		if e.RecordType == v1alpha1.RecordTypeA && (shortest.DNSName == "" || len(e.DNSName) < len(shortest.DNSName)) {
			shortest = e
		}
	}
	return shortest.Targets
}
