package e2e

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	applyv1alpha1 "github.com/mcdns/mcdns/pkg/generated/applyconfiguration/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/fleet"
)

func (s *scene) storeEndpoint(name string, endpoints ...v1alpha1.Endpoint) (*v1alpha1.DNSEndpoint, error) {
	return s.endpoints().Create(s.ctx,
		&v1alpha1.DNSEndpoint{ObjectMeta: s.meta(name), Spec: v1alpha1.DNSEndpointSpec{Endpoints: endpoints}}, metav1.CreateOptions{})
}

func TestAComputedEndpointIsReadOnly(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	record := s.createRecord("web", spec{})
	endpoint, err := s.endpoints().Get(s.ctx, "service-web", metav1.GetOptions{})
	s.must(err)
	assert.True(t, metav1.IsControlledBy(endpoint, record))
	assert.Nil(t, endpoint.OwnerReferences[0].BlockOwnerDeletion)
	assert.Equal(t, record.CreationTimestamp, endpoint.CreationTimestamp)
	assert.Equal(t, endpoint.Generation, endpoint.Status.ObservedGeneration)

	_, updateErr := s.endpoints().Update(s.ctx, endpoint, metav1.UpdateOptions{})
	_, patchErr := s.endpoints().Patch(s.ctx, endpoint.Name, types.MergePatchType, []byte(`{}`), metav1.PatchOptions{})
	for _, err := range []error{updateErr, patchErr, s.endpoints().Delete(s.ctx, endpoint.Name, metav1.DeleteOptions{})} {
		require.True(t, apierrors.IsMethodNotSupported(err), err)
		require.ErrorContains(t, err, "ServiceDNSRecord "+s.namespace+"/web")
	}

	written := endpoint.DeepCopy()
	written.Status.ObservedGeneration = 1
	after, err := s.endpoints().UpdateStatus(s.ctx, written, metav1.UpdateOptions{})
	s.must(err)
	assert.Equal(t, endpoint, after)

	_, err = s.storeEndpoint("mine")
	s.must(err)
	s.must(s.endpoints().DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	assert.Equal(t, "dnsendpoint.multiclusterdns.kubefed.io/service-web\n", s.kubectl("get", "dnsendpoints", "-o", "name"))
}

func TestAStoredEndpointIsMadeCanonical(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	typed := v1alpha1.Endpoint{DNSName: "Stored.Example.com.", RecordType: "CNAME", Targets: []string{"LB.example.net."}, SetIdentifier: "Blue"}
	stored, err := s.storeEndpoint("mine", typed)
	s.must(err)
	assert.Equal(t, []v1alpha1.Endpoint{
		{DNSName: "stored.example.com", RecordType: "CNAME", Targets: []string{"lb.example.net"}, SetIdentifier: "Blue"},
	}, stored.Spec.Endpoints)
	assert.EqualValues(t, 1, stored.Status.ObservedGeneration)

	stored.Spec.Endpoints[0] = typed
	again, err := s.endpoints().Update(s.ctx, stored, metav1.UpdateOptions{})
	s.must(err)
	assert.EqualValues(t, 1, again.Generation)
}

func TestReapplyingWhatIsMadeCanonicalWritesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	apply := func() *v1alpha1.DNSEndpoint {
		applied, err := s.endpoints().Apply(s.ctx, applyv1alpha1.DNSEndpoint("mine", s.namespace).WithSpec(applyv1alpha1.DNSEndpointSpec().WithEndpoints(
			applyv1alpha1.Endpoint().WithDNSName("A.Example.com.").WithRecordType("AAAA").WithTargets("2001:DB8:0::1", "2001:db8::1"),
		)), metav1.ApplyOptions{FieldManager: "gitops"})
		s.must(err)
		return applied
	}
	first := apply()
	assert.Equal(t, []string{"2001:db8::1"}, first.Spec.Endpoints[0].Targets)
	// The times in managedFields are in whole seconds.
	s.eventually(func(t *assert.CollectT) { assert.Greater(t, time.Since(first.CreationTimestamp.Time), 2*time.Second) })
	assert.Equal(t, first.ResourceVersion, apply().ResourceVersion)
}

func rawClient(config *rest.Config) rest.Interface {
	return kubernetes.NewForConfigOrDie(config).Discovery().RESTClient()
}

func TestTheExternalDNSGroup(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.serve(c1, "web", "192.0.2.1")
	s.createRecord("web", spec{})
	s.awaitReasons("web", "Serving", "Serving", "NotFound", "NotFound")
	own := s.awaitAddresses("web", "192.0.2.1")
	direct := rawClient(aggregated.Config(fleet.Admin))
	path := "/apis/externaldns.k8s.io/v1alpha1/namespaces/" + s.namespace + "/dnsendpoints"

	body, err := direct.Get().AbsPath(path).DoRaw(s.ctx)
	s.must(err)
	var list v1alpha1.DNSEndpointList
	s.must(json.Unmarshal(body, &list))
	assert.Equal(t, "externaldns.k8s.io/v1alpha1", list.APIVersion)
	require.Len(t, list.Items, 1)
	assert.Equal(t, own.Spec, list.Items[0].Spec)
	assert.NotEqual(t, own.UID, list.Items[0].UID)

	stream, err := direct.Get().AbsPath(path).Param("watch", "true").Stream(s.ctx)
	s.must(err)
	var event struct{ Object v1alpha1.DNSEndpoint }
	s.must(json.NewDecoder(stream).Decode(&event))
	s.must(stream.Close())
	assert.Equal(t, "externaldns.k8s.io/v1alpha1", event.Object.APIVersion)
	assert.Equal(t, list.Items[0].UID, event.Object.UID)

	assert.True(t, apierrors.IsMethodNotSupported(direct.Post().AbsPath(path).Body([]byte("{}")).Do(s.ctx).Error()))
	assert.True(t, apierrors.IsMethodNotSupported(direct.Delete().AbsPath(path, "service-web").Do(s.ctx).Error()))
	for _, document := range []string{"/openapi/v2", "/openapi/v3"} {
		body, err := direct.Get().AbsPath(document).DoRaw(s.ctx)
		s.must(err)
		assert.NotContains(t, string(body), "externaldns.k8s.io")
	}
}
