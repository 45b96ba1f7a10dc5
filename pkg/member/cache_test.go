package member

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/records"
)

func key(name string) objectKey { return objectKey{Namespace: "ns", Name: name} }

func TestOnlyAFlipOfReadinessIsAChange(t *testing.T) {
	c := newCache()
	c.services.update(key("web"), records.Service{}, true)
	isReady := func() bool {
		service, _ := c.Service("ns", "web")
		return service.Ready
	}
	assert.NotEmpty(t, c.readySlices.update(key("web-1"), "web", true))
	assert.Empty(t, c.readySlices.update(key("web-1"), "web", true))
	assert.Empty(t, c.readySlices.update(key("web-2"), "web", true))
	assert.Empty(t, c.readySlices.update(key("web-1"), "", false))
	assert.True(t, isReady())
	assert.Empty(t, c.readySlices.replace(map[objectKey]string{key("web-3"): "web"}))
	assert.NotEmpty(t, c.readySlices.replace(nil))
	assert.False(t, isReady())
}

func TestIngressesAreFoundByHost(t *testing.T) {
	c := newCache()
	c.ingresses.update(key("b"), records.Ingress{Name: "b", Hosts: []string{"x.example"}}, true)
	c.ingresses.update(key("a"), records.Ingress{Name: "a", Hosts: []string{"x.example"}}, true)
	assert.Equal(t, "a", c.IngressesByHost("ns", "x.example")[0].Name)
	assert.Empty(t, c.IngressesByHost("other", "x.example"))

	changed := c.ingresses.update(key("a"), records.Ingress{Name: "a", Hosts: []string{"y.example"}}, true)
	assert.Contains(t, changed, records.Input{Kind: records.InputIngressHost, Namespace: "ns", Name: "x.example"})
	assert.Contains(t, changed, records.Input{Kind: records.InputIngressHost, Namespace: "ns", Name: "y.example"})
	assert.Equal(t, []records.Ingress{{Name: "b", Hosts: []string{"x.example"}}}, c.IngressesByHost("ns", "x.example"))
}

func TestSlimForms(t *testing.T) {
	_, ready := slimSlice(&discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
		Endpoints:  []discoveryv1.Endpoint{{Conditions: discoveryv1.EndpointConditions{Ready: new(false)}}, {}},
	})
	assert.True(t, ready, "unset counts as ready")

	service, exists := slimService(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())},
		Spec:       corev1.ServiceSpec{ExternalIPs: []string{"192.000.002.001", "2001:DB8:0::1", "::ffff:192.0.2.2", "nonsense"}},
	})
	assert.False(t, exists)
	assert.Equal(t, []string{"192.0.2.1", "2001:db8::1", "192.0.2.2"}, service.ExternalIPs)

	ingress, _ := slimIngress(&networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"kubernetes.io/ingress.class": "old"}}})
	assert.Equal(t, "old", ingress.Class)

	place, _ := slimNodePlace(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{
		corev1.LabelTopologyRegion: "new", corev1.LabelFailureDomainBetaRegion: "old", corev1.LabelFailureDomainBetaZone: "old-a",
	}}})
	assert.Equal(t, records.Place{Region: "new", Zone: "old-a"}, place)
}

func TestTopologyRemembersEmptiedZones(t *testing.T) {
	a, b := records.Place{Region: "eu", Zone: "a"}, records.Place{Region: "eu", Zone: "b"}
	var none records.Topology
	topology := nextTopology(none, topologyOfNodes(map[records.Place]int{a: 1, b: 1, {Region: "ap", Zone: "stray"}: 1}))
	assert.Equal(t, records.Topology{Region: "eu", Zones: []string{"a", "b"}}, topology)

	topology = nextTopology(none, none, topology)
	assert.Equal(t, records.Topology{Former: []records.Place{{Region: "eu"}, a, b}}, topology)

	topology = nextTopology(none, topologyOfNodes(map[records.Place]int{a: 1}), topology)
	assert.Equal(t, records.Topology{Region: "eu", Zones: []string{"a"}, Former: []records.Place{b}}, topology)
}
