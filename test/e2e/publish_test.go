package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/dnstest"
	"github.com/mcdns/mcdns/test/fleet"
)

// startPowerDNS also returns the flags that publish to it.
func (s *scene) startPowerDNS() (*fleet.PowerDNS, []string) {
	s.Helper()
	p, err := rig.StartPowerDNS(s.ctx, fmt.Sprint("pdns", serial.Add(1)), "example.com")
	fleet.Require(s, err)
	s.Cleanup(p.Kill)
	return p, []string{"--provider=pdns", "--txt-owner-id=e2e", "--pdns-server=" + p.APIURL, "--pdns-api-key=" + p.APIKey}
}

// awaitPublished waits for the reason of a DNSEndpoint's Published condition, and returns its message.
func (s *scene) awaitPublished(object, reason string) (message string) {
	s.Helper()
	s.eventually(func(t *assert.CollectT) {
		endpoint, err := s.endpoints().Get(s.ctx, object, metav1.GetOptions{})
		require.NoError(t, err)
		published := condition(endpoint.Status.Conditions, "Published")
		assert.Equal(t, reason, published.Reason, published.Message)
		message = published.Message
	})
	return message
}

func TestTwoProvidersFollowAFailover(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	powerDNS, _ := s.startPowerDNS()
	bind, err := rig.StartBIND(s.ctx, s.namespace+"-bind", "ap-south-1.example.com")
	fleet.Require(t, err)
	t.Cleanup(bind.Kill)
	keyFile, config := filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "providers.yaml")
	s.must(os.WriteFile(keyFile, []byte("not-the-key\n"), 0o600))
	s.must(os.WriteFile(config, fmt.Appendf(nil, `providers:
- {provider: pdns, pdns-server: %q, pdns-api-key-file: %q}
- {provider: rfc2136, rfc2136-host: 127.0.0.1, rfc2136-port: %d, rfc2136-zone: ap-south-1.example.com,
   rfc2136-tsig-keyname: %s, rfc2136-tsig-secret: %q}
`, powerDNS.APIURL, keyFile, bind.Port, bind.KeyName, bind.Secret), 0o600))
	s.serve(c1, "web", "192.0.2.1")
	s.serve(c3, "web", "192.0.2.3")
	server := s.startServer(fleet.Endpoints(c1, c3), "--providers-config="+config, "--txt-owner-id=e2e")
	s.createRecord("web", spec{})
	inAsia, atBIND := s.name("web", "ap-south-1"), fleet.Loopback(bind.Port)

	dnstest.Await(t, atBIND, inAsia, dns.TypeA, "192.0.2.3")
	assert.Contains(t, s.awaitPublished("service-web", "ProviderError"), "check --pdns-api-key")
	s.must(os.WriteFile(keyFile, []byte(powerDNS.APIKey+"\n"), 0o600))
	s.awaitPublished("service-web", "Published")
	dnstest.Await(t, powerDNS.DNSAddress, s.name("web"), dns.TypeA, "192.0.2.1", "192.0.2.3")
	dnstest.Await(t, powerDNS.DNSAddress, inAsia, dns.TypeA)

	stop := dnstest.ForbidGaps(t, atBIND, inAsia)
	s.must(c3.SetReady(s.ctx, s.namespace, "web", false))
	dnstest.Await(t, atBIND, inAsia, dns.TypeCNAME, s.name("web"))
	dnstest.Await(t, powerDNS.DNSAddress, s.name("web"), dns.TypeA, "192.0.2.1")
	stop()

	s.createRecord("elsewhere", spec{ServiceName: "web", Hosts: []string{"web.example.org"}})
	assert.Contains(t, s.awaitPublished("service-elsewhere", "NoZone"), "web.example.org")
	for _, secret := range []string{powerDNS.APIKey, bind.Secret, "not-the-key"} {
		assert.NotContains(t, server.Log(), secret)
	}
}

func TestARemovalThatWasPendingIsDoneAfterAKill(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	powerDNS, publishing := s.startPowerDNS()
	s.serve(c1, "web", "192.0.2.1")
	server := s.startServer(fleet.Endpoints(c1), publishing...)
	s.createRecord("web", spec{})
	s.createRecord("stays", spec{ServiceName: "web"})
	s.awaitAddresses("web", "192.0.2.1")
	s.awaitPublished("service-web", "Published")
	s.awaitPublished("service-stays", "Published")

	powerDNS.Kill()
	s.must(s.records().Delete(s.ctx, "web", metav1.DeleteOptions{}))
	server.Kill()
	s.must(powerDNS.Restart())
	dnstest.Await(t, powerDNS.DNSAddress, s.name("web"), dns.TypeA, "192.0.2.1")
	stop := dnstest.ForbidGaps(t, powerDNS.DNSAddress, s.name("stays"))
	s.restart(server)
	dnstest.Await(t, powerDNS.DNSAddress, s.name("web"), dns.TypeA)
	stop()
}

func TestHeldDeletionsSayHowToReleaseThem(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	powerDNS, publishing := s.startPowerDNS()
	server := s.startServer(nil, publishing...)
	var many []v1alpha1.Endpoint
	for i := range 21 {
		many = append(many, v1alpha1.Endpoint{DNSName: fmt.Sprintf("h%d.example.com", i), RecordType: "A", Targets: []string{"192.0.2.1"}})
	}
	_, err := s.storeEndpoint("many", many...)
	s.must(err)
	s.awaitPublished("many", "Published")
	s.must(s.endpoints().Delete(s.ctx, "many", metav1.DeleteOptions{}))

	var command []string
	s.eventually(func(t *assert.CollectT) {
		domain, err := s.api.Domains(fleet.SystemNamespace).Get(s.ctx, "fed", metav1.GetOptions{})
		require.NoError(t, err)
		command = regexp.MustCompile(`run: kubectl (.*)`).FindStringSubmatch(condition(domain.Status.Conditions, "DeletionsHeld").Message)
		require.NotNil(t, command)
	})
	metrics, err := rawClient(s.config).Get().AbsPath("/metrics").DoRaw(s.ctx)
	s.must(err)
	assert.Regexp(t, `mcdns_held_deletions\{provider="pdns",zone="example.com"\} 21`, string(metrics))
	assert.Contains(t, server.Log(), "Deletions are held")
	dnstest.Await(t, powerDNS.DNSAddress, "h0.example.com", dns.TypeA, "192.0.2.1")

	direct, err := rig.WriteKubeconfig(s.namespace, fleet.Admin, server.Endpoint)
	s.must(err)
	_, err = rig.Host.Kubectl(s.ctx, append(strings.Fields(command[1]), "--kubeconfig="+direct)...)
	s.must(err)
	dnstest.Await(t, powerDNS.DNSAddress, "h0.example.com", dns.TypeA)
}

func TestOneOwnerForEachName(t *testing.T) {
	t.Parallel()
	first, second := newScene(t), newScene(t)
	server := first.startServer(fleet.Endpoints(c1))
	second.use(first.config)
	const host = "shop.example.com"
	second.serve(c1, "web", "192.0.2.2")
	second.createRecord("web", spec{})
	first.createRecord("unserved", spec{DNSPrefix: "shop"})
	record, err := second.records().Get(second.ctx, "web", metav1.GetOptions{})
	second.must(err)
	record.Spec.Hosts = []string{"Shop.example.com."}
	_, err = second.records().Update(second.ctx, record, metav1.UpdateOptions{})
	second.must(err)

	first.restart(server)
	record = second.awaitReasons("web", "Conflict", "Serving")
	assert.NotContains(t, condition(record.Status.Conditions, "Ready").Message, first.namespace)
	assert.Empty(t, targetsOf(second.awaitAddresses("web", "192.0.2.2"), host))

	_, err = second.storeEndpoint("mine", v1alpha1.Endpoint{DNSName: host, RecordType: "TXT", Targets: []string{"x"}})
	require.True(t, apierrors.IsInvalid(err), err)
	assert.NotContains(t, err.Error(), "unserved")
	_, err = second.storeEndpoint("mine", v1alpha1.Endpoint{DNSName: "child.example.com", RecordType: "NS", Targets: []string{"ns.example.net"}})
	require.ErrorContains(t, err, "only in namespace "+fleet.SystemNamespace)

	first.must(first.records().Delete(first.ctx, "unserved", metav1.DeleteOptions{}))
	second.awaitTargets("service-web", host, "192.0.2.2")
}

func TestDNSFollowsMembersWhileTheHostIsDown(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	powerDNS, publishing := s.startPowerDNS()
	host, failing := s.proxy("host", rig.Host), s.proxy("c3", c3)
	s.host = &host.Endpoint
	s.serve(c1, "web", "192.0.2.1")
	s.serve(c3, "web", "192.0.2.3")
	var replicas []*fleet.Server
	answering := []string{powerDNS.DNSAddress}
	for range 2 {
		answering = append(answering, fleet.Loopback(rig.Port()))
		replicas = append(replicas, s.startServer([]fleet.Endpoint{c1.Endpoint, failing.Endpoint},
			append(append(etcdStore(s.namespace), publishing...), shortStale, shortLost, "--dns-listen="+answering[len(answering)-1])...))
	}
	s.createRecord("web", spec{})
	everyoneAnswers := func(addresses ...string) {
		for _, server := range answering {
			dnstest.Await(t, server, s.name("web"), dns.TypeA, addresses...)
		}
	}
	everyoneAnswers("192.0.2.1", "192.0.2.3")

	s.must(host.Inject(fleet.Refuse))
	s.must(failing.Inject(fleet.BlackHole))
	everyoneAnswers("192.0.2.1")

	for _, replica := range replicas {
		s.must(replica.Restart())
	}
	s.must(c1.SetAddresses(s.ctx, s.namespace, "web", "192.0.2.2"))
	everyoneAnswers("192.0.2.2")

	s.must(host.Inject(fleet.NoFault))
	s.awaitPublished("service-web", "Published")
}
