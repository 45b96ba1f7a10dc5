package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	applyv1alpha1 "github.com/mcdns/mcdns/pkg/generated/applyconfiguration/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/generated/clientset/versioned"
	"github.com/mcdns/mcdns/pkg/generated/informers/externalversions"
)

func TestPatches(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.createRecord("web", spec{})
	for i, c := range []struct {
		patchType types.PatchType
		patch     string
	}{
		{types.MergePatchType, `{"spec":{"recordTTL":1},"status":{"domain":"forged"}}`},
		{types.JSONPatchType, `[{"op":"replace","path":"/spec/recordTTL","value":2}]`},
		{types.StrategicMergePatchType, `{"spec":{"recordTTL":3}}`},
	} {
		record, err := s.records().Patch(s.ctx, "web", c.patchType, []byte(c.patch), metav1.PatchOptions{})
		s.must(err)
		assert.EqualValues(t, i+1, record.Spec.RecordTTL)
		assert.EqualValues(t, i+2, record.Generation)
		assert.Equal(t, record.Generation, record.Status.Conditions[0].ObservedGeneration)
		assert.Equal(t, "example.com", record.Status.Domain)
	}
}

func TestServerSideApply(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	apply := func(manager string, ttl v1alpha1.TTL, force bool) (*v1alpha1.ServiceDNSRecord, error) {
		return s.records().Apply(s.ctx, applyv1alpha1.ServiceDNSRecord("web", s.namespace).WithSpec(
			applyv1alpha1.ServiceDNSRecordSpec().WithDomainRef("fed").WithRecordTTL(ttl)), metav1.ApplyOptions{FieldManager: manager, Force: force})
	}
	created, err := apply("a", 1, false)
	s.must(err)
	again, err := apply("a", 1, false)
	s.must(err)
	assert.Equal(t, created.ResourceVersion, again.ResourceVersion)

	_, err = apply("b", 2, false)
	require.True(t, apierrors.IsConflict(err), err)
	forced, err := apply("b", 2, true)
	s.must(err)
	owned, err := applyv1alpha1.ExtractServiceDNSRecord(forced, "a")
	s.must(err)
	assert.Equal(t, applyv1alpha1.ServiceDNSRecordSpec().WithDomainRef("fed"), owned.Spec)
}

func TestDryRunStoresNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	dry := []string{metav1.DryRunAll}
	record := s.createRecord("web", spec{})
	_, err := s.records().Create(s.ctx, &v1alpha1.ServiceDNSRecord{ObjectMeta: s.meta("dry"), Spec: record.Spec}, metav1.CreateOptions{DryRun: dry})
	s.must(err)
	patched, err := s.records().Patch(s.ctx, "web", types.MergePatchType, []byte(`{"spec":{"recordTTL":9}}`), metav1.PatchOptions{DryRun: dry})
	s.must(err)
	assert.EqualValues(t, 9, patched.Spec.RecordTTL)
	s.must(s.records().Delete(s.ctx, "web", metav1.DeleteOptions{DryRun: dry}))

	list, err := s.records().List(s.ctx, metav1.ListOptions{})
	s.must(err)
	require.Len(t, list.Items, 1)
	assert.Equal(t, record.ResourceVersion, list.Items[0].ResourceVersion)
}

func TestOnlyAStoredWriteMakesAConflict(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	stale := s.createRecord("web", spec{})
	s.serve(c1, "web", "192.0.2.1")
	s.awaitAddresses("web", "192.0.2.1")

	stale.Labels = map[string]string{"edited": "once"}
	edited, err := s.records().Update(s.ctx, stale, metav1.UpdateOptions{})
	s.must(err)
	_, err = s.records().Update(s.ctx, stale, metav1.UpdateOptions{})
	require.True(t, apierrors.IsConflict(err), err)
	err = s.records().Delete(s.ctx, "web", *metav1.NewRVDeletionPrecondition(stale.ResourceVersion))
	require.True(t, apierrors.IsConflict(err), err)

	s.serve(c1, "web", "192.0.2.2")
	s.awaitAddresses("web", "192.0.2.2")
	s.must(s.records().Delete(s.ctx, "web", *metav1.NewRVDeletionPrecondition(edited.ResourceVersion)))
}

func TestSelectorsPagingAndMetadata(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for i := range 5 {
		record := &v1alpha1.ServiceDNSRecord{ObjectMeta: s.meta(fmt.Sprint("web", i)), Spec: spec{DomainRef: "fed"}}
		record.Labels = map[string]string{"even": fmt.Sprint(i%2 == 0)}
		_, err := s.records().Create(s.ctx, record, metav1.CreateOptions{})
		s.must(err)
	}
	const prefix = "dnsendpoint.multiclusterdns.kubefed.io/service-web"
	assert.Equal(t, prefix+"0\n"+prefix+"2\n"+prefix+"4\n", s.kubectl("get", "dnsendpoints", "-l", "even=true", "--chunk-size=1", "-o", "name"))
	assert.Equal(t, prefix+"3\n", s.kubectl("get", "dnsendpoints", "-A", "-o", "name",
		"--field-selector", "metadata.name=service-web3,metadata.namespace="+s.namespace))

	page, err := metadata.NewForConfigOrDie(s.config).Resource(v1alpha1.SchemeGroupVersion.WithResource("dnsendpoints")).
		Namespace(s.namespace).List(s.ctx, metav1.ListOptions{Limit: 2})
	s.must(err)
	assert.Len(t, page.Items, 2)
	assert.NotEmpty(t, page.Continue)
}

func TestWatchFollowsMembersSelectorsAndFinalizers(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	list, err := s.endpoints().List(s.ctx, metav1.ListOptions{})
	s.must(err)
	w, err := s.endpoints().Watch(s.ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion, LabelSelector: "watched", TimeoutSeconds: new(int64(90))})
	s.must(err)
	defer w.Stop()
	expect := func(eventType watch.EventType, holds func(*v1alpha1.DNSEndpoint) bool) {
		t.Helper()
		for event := range w.ResultChan() {
			if event.Type == eventType && (holds == nil || holds(event.Object.(*v1alpha1.DNSEndpoint))) {
				return
			}
			require.Equal(t, watch.Modified, event.Type)
		}
		require.FailNow(t, "the watch ended")
	}

	s.createRecord("web", spec{})
	s.kubectl("patch", "servicednsrecord", "web", "--type=merge", "-p", `{"metadata":{"labels":{"watched":""},"finalizers":["example.com/hold"]}}`)
	expect(watch.Added, nil)
	s.serve(c1, "web", "192.0.2.1")
	expect(watch.Modified, func(e *v1alpha1.DNSEndpoint) bool { return len(e.Spec.Endpoints) > 0 })

	s.must(s.records().Delete(s.ctx, "web", metav1.DeleteOptions{}))
	expect(watch.Deleted, nil)
	held, err := s.records().Get(s.ctx, "web", metav1.GetOptions{})
	s.must(err)
	require.NotNil(t, held.DeletionTimestamp)
	assert.Equal(t, "Deleting", condition(held.Status.Conditions, "Ready").Reason)
	held.Finalizers = nil
	_, err = s.records().Update(s.ctx, held, metav1.UpdateOptions{})
	s.must(err)
	_, err = s.records().Get(s.ctx, "web", metav1.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err), err)
}

func TestGeneratedInformer(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	factory := externalversions.NewSharedInformerFactoryWithOptions(versioned.NewForConfigOrDie(s.config), 0, externalversions.WithNamespace(s.namespace))
	informer := factory.Multiclusterdns().V1alpha1().DNSEndpoints()
	synced := informer.Informer().HasSynced
	factory.Start(s.ctx.Done())
	require.True(t, cache.WaitForCacheSync(s.ctx.Done(), synced))

	s.createRecord("web", spec{})
	s.eventually(func(t *assert.CollectT) {
		_, err := informer.Lister().DNSEndpoints(s.namespace).Get("service-web")
		assert.NoError(t, err)
	})
}
