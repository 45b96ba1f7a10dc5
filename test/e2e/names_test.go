package e2e

import (
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/dnstest"
	"github.com/mcdns/mcdns/test/fleet"
)

func TestASharedAddressIsOneTarget(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.serve(c1, "web", "192.0.2.1")
	s.serve(c2, "web", "192.0.2.1")
	s.createRecord("web", spec{})
	record := s.awaitReasons("web", "Serving", "Serving", "Serving", "NotFound")
	assert.Contains(t, record.Status.DNS[0].Message, "shares 192.0.2.1 with cluster c2")
	assert.Contains(t, record.Status.DNS[1].Message, "shares 192.0.2.1 with cluster c1")
	s.awaitAddresses("web", "192.0.2.1")
}

func TestAnIngressIsFoundByHost(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	const host = "xn--bcher-kva.example.com"
	hosts := []string{"Bücher.Example.com.", "*.Shop.example.com"}
	record, err := s.api.IngressDNSRecords(s.namespace).Create(s.ctx, &v1alpha1.IngressDNSRecord{
		ObjectMeta: s.meta("books"), Spec: v1alpha1.IngressDNSRecordSpec{Hosts: hosts},
	}, metav1.CreateOptions{})
	s.must(err)
	assert.Equal(t, hosts, record.Spec.Hosts, "a record stays as typed")
	assert.Contains(t, record.Status.DNS[0].Message, "has no Ingress")

	ingress := fleet.Ingress{Namespace: s.namespace, Name: "front", Hosts: []string{host, "*.shop.example.com"}, Addresses: []string{"192.0.2.1"}}
	s.must(c1.SetIngress(s.ctx, ingress))
	s.must(c2.SetIngress(s.ctx, fleet.Ingress{Namespace: s.namespace, Name: "edge", Class: "public", Hosts: []string{host}, Addresses: []string{"2001:db8::2"}}))
	s.awaitTargets("ingress-books", host, "192.0.2.1", "2001:db8::2")
	s.awaitTargets("ingress-books", "*.shop.example.com", "192.0.2.1")

	s.kubectl("patch", "ingressdnsrecord", "books", "--type=merge", "-p", `{"spec":{"ingressClassName":"public"}}`)
	s.awaitTargets("ingress-books", host, "2001:db8::2")
	s.kubectl("patch", "ingressdnsrecord", "books", "--type=merge", "-p", `{"spec":{"ingressClassName":null,"ingressName":"front"}}`)
	s.awaitTargets("ingress-books", host, "192.0.2.1")
}

func (s *scene) createDomain(namespace, name, domain string) *v1alpha1.Domain {
	s.Helper()
	created, err := s.api.Domains(namespace).Create(s.ctx,
		&v1alpha1.Domain{ObjectMeta: metav1.ObjectMeta{Name: name}, Domain: domain}, metav1.CreateOptions{})
	s.must(err)
	return created
}

func TestOneServiceUnderTwoDomains(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.createDomain(fleet.SystemNamespace, s.namespace, "Example.ORG.")
	s.serve(c1, "web", "192.0.2.1")
	s.serve(c3, "web", "192.0.2.3")
	s.createRecord("com", spec{ServiceName: "web"})
	s.createRecord("org", spec{ServiceName: "web", DomainRef: s.namespace, DNSPrefix: "www", Hosts: []string{"Example.NET."}})

	global := "org." + s.namespace + "." + s.namespace + ".svc.example.org"
	s.awaitAddresses("com", "192.0.2.1", "192.0.2.3")
	s.awaitTargets("service-org", global, "192.0.2.1", "192.0.2.3")
	s.awaitTargets("service-org", "www.example.org", global)
	s.awaitTargets("service-org", "example.net", "192.0.2.1", "192.0.2.3")
}

func TestAClusterLeavesAndReturnsWithItsEndpoints(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.serve(c1, "web", "192.0.2.1")
	s.serve(c3, "web", "192.0.2.3")
	s.createRecord("web", spec{})
	s.awaitAddresses("web", "192.0.2.1", "192.0.2.3")

	s.must(c3.SetReady(s.ctx, s.namespace, "web", false))
	s.awaitAddresses("web", "192.0.2.1")
	s.awaitTargets("service-web", s.name("web", "ap-south-1"), s.name("web"))

	s.must(c1.SetReady(s.ctx, s.namespace, "web", false))
	record := s.awaitReasons("web", "NoServingCluster", "NoReadyEndpoints", "NotFound", "NoReadyEndpoints")
	assert.Contains(t, record.Status.DNS[0].Message, "Service "+s.namespace+"/web in cluster c1 has no ready endpoint")
	assert.Empty(t, s.awaitAddresses("web").Spec.Endpoints)

	s.must(c3.SetReady(s.ctx, s.namespace, "web", true))
	s.awaitTargets("service-web", s.name("web", "ap-south-1"), "192.0.2.3")
}

func TestARecordSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.startServer(nil)
	record := s.createRecord("web", spec{DomainRef: "later"})
	assert.Contains(t, condition(record.Status.Conditions, "Ready").Message, `no Domain "later" in namespace `+fleet.SystemNamespace)

	misplaced := s.createDomain(s.namespace, "later", "example.net")
	assert.Equal(t, "NotAllowed", condition(misplaced.Status.Conditions, "Ready").Reason)
	s.awaitReasons("web", "DomainNotFound")

	s.createDomain(fleet.SystemNamespace, "later", "example.org")
	record = s.awaitReasons("web", "NoServingCluster")
	assert.Contains(t, condition(record.Status.Conditions, "Ready").Message, "no member cluster")

	s.joinBySecret("c1", fleet.Kubeconfig(fleet.MCDNS, c1.Endpoint))
	s.awaitReasons("web", "NoServingCluster", "NotFound")
	s.serve(c1, "web")
	s.awaitReasons("web", "NoServingCluster", "NoAddress")
	s.serve(c1, "web", "192.0.2.1")
	s.awaitTargets("service-web", "web."+s.namespace+".later.svc.example.org", "192.0.2.1")
}

func TestLoadBalancerHostnames(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	resolver := dnstest.Start(t)
	resolver.Set("lb.example.net", "1 A 192.0.2.1", "1 AAAA 2001:db8::1")
	s.serve(c1, "web", "lb.example.net")
	s.serve(c2, "web", "192.0.2.2")
	s.startServer(fleet.Endpoints(c1, c2), "--resolver="+resolver.Address)
	s.createRecord("web", spec{RecordTTL: 300})
	endpoint := s.awaitAddresses("web", "192.0.2.1", "192.0.2.2", "2001:db8::1")
	assert.EqualValues(t, 60, endpoint.Spec.Endpoints[0].RecordTTL)

	resolver.Set("lb.example.net", "1 A 192.0.2.9")
	s.awaitAddresses("web", "192.0.2.2", "192.0.2.9")

	resolver.Fail("lb.example.net", dns.RcodeServerFailure)
	s.eventually(func(t *assert.CollectT) {
		record, err := s.records().Get(s.ctx, "web", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Contains(t, record.Status.DNS[0].Message, "SERVFAIL")
	})
	s.serve(c2, "web", "192.0.2.3")
	s.awaitAddresses("web", "192.0.2.3", "192.0.2.9")

	resolver.Fail("lb.example.net", dns.RcodeNameError)
	s.awaitAddresses("web", "192.0.2.3")
	s.awaitReasons("web", "Serving", "NoAddress", "Serving")
}

// This test owns the host's Nodes.
func TestBareMetal(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	metal := rig.Host
	type addresses = map[corev1.NodeAddressType]string
	setNode := func(name string, ready corev1.ConditionStatus, a addresses) {
		s.must(metal.SetNode(s.ctx, name, nil))
		s.must(metal.SetNodeStatus(s.ctx, name, ready, a))
	}
	setNode("n1", "True", addresses{"ExternalIP": "198.51.100.1", "InternalIP": "10.0.0.1"})
	setNode("n2", "True", addresses{"InternalIP": "10.0.0.2", "Hostname": "n2"})
	setNode("n3", "False", addresses{"ExternalIP": "198.51.100.3"})
	s.serve(metal, "web", "192.0.2.1")
	_, err := metal.Client.CoreV1().Services(s.namespace).Patch(s.ctx, "web", types.MergePatchType,
		[]byte(`{"spec":{"externalIPs":["203.0.113.1"]}}`), metav1.PatchOptions{})
	s.must(err)
	s.startServer(fleet.Endpoints(metal))

	s.createRecord("web", spec{})
	assert.Len(t, s.awaitAddresses("web", "192.0.2.1").Spec.Endpoints, 1, "Nodes without labels give the global name")
	s.awaitReasons("web", "Serving", "Serving")

	s.createRecord("external", spec{ServiceName: "web", AddressSource: v1alpha1.AddressSourceExternalIPs})
	s.awaitAddresses("external", "203.0.113.1")
	s.createRecord("nodes", spec{ServiceName: "web", AddressSource: v1alpha1.AddressSourceNodeAddresses})
	s.awaitAddresses("nodes", "10.0.0.2", "198.51.100.1")
	setNode("n1", "Unknown", addresses{"ExternalIP": "198.51.100.1"})
	s.awaitAddresses("nodes", "10.0.0.2")

	s.must(metal.SetNode(s.ctx, "n1", map[string]string{corev1.LabelFailureDomainBetaRegion: "dc", corev1.LabelFailureDomainBetaZone: "rack1"}))
	s.must(metal.SetNode(s.ctx, "n2", map[string]string{corev1.LabelTopologyRegion: "dc", corev1.LabelTopologyZone: "rack_2"}))
	record := s.awaitReasons("web", "InvalidName", "Serving")
	assert.Contains(t, condition(record.Status.Conditions, "Ready").Message, `zone "rack_2" of cluster host`)
	s.awaitTargets("service-web", s.name("web", "rack1", "dc"), "192.0.2.1")

	s.must(metal.Client.CoreV1().Nodes().Delete(s.ctx, "n1", metav1.DeleteOptions{}))
	s.awaitTargets("service-web", s.name("web", "rack1", "dc"), s.name("web", "dc"))
}
