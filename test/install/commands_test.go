package install

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/cli/explain"
	"github.com/mcdns/mcdns/test/dnstest"
	"github.com/mcdns/mcdns/test/fleet"
)

func TestJoinAndUnjoin(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	joinEurope := []string{"join", "europe", "--member-context=europe"}
	assert.Contains(t, s.mcdns(1, joinEurope...), "not installed")
	s.install("base")
	pod := s.keep(s.Start(s.ctx))

	account := regexp.MustCompile(`ServiceAccount \S+/(\S+),`).FindStringSubmatch(s.mcdns(0, append(joinEurope, "--dry-run")...))[1]
	inMember := func() string {
		out, err := europe.Kubectl(s.ctx, "get", "serviceaccounts,secrets,clusterroles,clusterrolebindings", "-n", system, "-o", "name", "--field-selector=metadata.name="+account)
		s.must(err)
		return out
	}
	assert.Empty(t, inMember()+s.kubectl("get", "memberclusters", "-o", "name"))

	nowhere := "--server=https://" + fleet.Loopback(rig.Port())
	assert.Contains(t, s.mcdns(1, append(joinEurope, nowhere, "--timeout=5s")...), "connections are refused")
	assert.Contains(t, s.mcdns(0, append(joinEurope, "--labels=env=prod", "--certificate-authority="+rig.CA.CertFile)...), "Fresh, in region eu")
	s.publishWeb()
	assert.Equal(t, "prod", s.kubectl("get", "membercluster", "europe", "-o", "jsonpath={.metadata.labels.env}"))

	secret, err := europe.Client.CoreV1().Secrets(system).Get(s.ctx, account, metav1.GetOptions{})
	s.must(err)
	claims, err := base64.RawURLEncoding.DecodeString(strings.Split(string(secret.Data["token"]), ".")[1])
	s.must(err)
	assert.NotContains(t, string(claims), `"exp"`)
	assert.NotContains(t, pod.Log(), string(secret.Data["token"]))

	assert.Contains(t, s.mcdns(1, "join", "europe", "--member-context=host"), "another cluster")
	assert.Contains(t, s.mcdns(1, "join", "twin", "--member-context=europe"), "is the member europe")
	assert.Contains(t, s.mcdns(1, append(joinEurope, nowhere)...), "earlier credentials are back")
	s.kubectl("wait", "--for=condition=Fresh", "membercluster/europe")

	assert.Contains(t, s.mcdns(1, "unjoin", "europe", "--member-context=europe"), "last address of ServiceDNSRecord shop/web")
	s.mcdns(0, "unjoin", "europe", "--member-context=europe", "--force", "--dry-run")
	assert.Len(t, strings.Fields(inMember()), 4)
	assert.Contains(t, s.mcdns(0, "unjoin", "europe", "--force"), "account in the member stays")
	s.mcdns(0, "unjoin", "europe", "--member-context=europe")
	assert.Contains(t, s.mcdns(1, "unjoin", "europe", "--member-context=europe"), "there is no member")
	assert.Empty(t, inMember()+s.kubectl("get", "memberclusters", "-o", "name"))
	assert.Equal(t, "secret/mcdns-tls\n", s.kubectl("get", "secrets", "-n", system, "-o", "name"))
}

func TestExplainMetricsAndEvents(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	powerDNS, publishing := s.startPowerDNS()
	s.install("base")
	pod := s.keep(s.Start(s.ctx, append(publishing, "--address-grace=0")...))
	s.publishWeb()
	s.kubectl("wait", "--for=condition=Published", "-n", "shop", "servicednsrecord/web")
	for _, query := range []string{"web", "ServiceDNSRecord/web", "service-web", "WWW.example.com.", "web.shop.prod.svc.eu.example.com"} {
		out := s.mcdns(0, "explain", query, "-n", "shop")
		assert.Contains(t, out, "Domain prod: example.com")
		assert.Contains(t, out, "object: found; addresses: 192.0.2.1; ready endpoints: yes; data: Fresh")
		assert.Contains(t, out, "provider pdns, zone example.com, holds A 192.0.2.1 (TTL 60) (Published)")
		assert.True(t, strings.HasSuffix(out, "Nothing to fix.\n"), out)
	}
	assert.Contains(t, s.mcdns(2, "explain", "web.shop.prod.svc.mars.example.com"), "no member is in that region")
	assert.Contains(t, s.mcdns(1, "explain", "nobody.example.com"), "no record or DNSEndpoint")

	s.must(europe.SetService(s.ctx, "shop", "sick", true, "192.0.2.7"))
	s.must(s.host.Apply(s.ctx, "{apiVersion: multiclusterdns.kubefed.io/v1alpha1, kind: ServiceDNSRecord, metadata: {name: sick, namespace: shop}, spec: {domainRef: prod}}"))
	dnstest.Await(t, powerDNS.DNSAddress, "sick.shop.prod.svc.example.com", dns.TypeA, "192.0.2.7")
	powerDNS.Kill()
	s.must(europe.SetReady(s.ctx, "shop", "sick", false))
	s.awaitMetrics(pod, "mcdns_active_replica 1", "mcdns_members_held 0", `mcdns_member_state{member="europe",state="Fresh"} 1`,
		`mcdns_records{condition="Ready",kind="ServiceDNSRecord",reason="NoServingCluster",status="False"} 1`,
		`mcdns_records{condition="Published",kind="ServiceDNSRecord",reason="ProviderError",status="False"} 1`,
		`mcdns_publish_latency_seconds_count{provider="pdns"} 7`)
	assert.Regexp(t, `mcdns_provider_errors_total{provider="pdns",request="write"} [1-9]`, s.metrics(t, pod))

	var result explain.Result
	s.must(json.Unmarshal([]byte(s.mcdns(2, "explain", "sick.shop.prod.svc.example.com", "-o", "json")), &result))
	report := result.Records[0]
	assert.Equal(t, []string{"192.0.2.7"}, report.Clusters[0].Addresses)
	assert.False(t, *report.Clusters[0].ReadyEndpoints)
	assert.Empty(t, report.Names[0].Endpoints)
	assert.Equal(t, []string{"192.0.2.7"}, report.Names[0].Providers[0].Endpoints[0].Targets, "what the provider still holds")
	assert.Contains(t, report.Fixes[0], "check its pods")
	assert.Contains(t, report.Fixes[1], "refuses connections")

	s.eventually(func(t *assert.CollectT) {
		events := s.kubectl("get", "events", "-n", "shop", "--field-selector=involvedObject.name=sick,type=Warning")
		assert.Contains(t, events, "NoServingCluster")
		assert.Contains(t, events, "ProviderError")
	})
	for line := range strings.Lines(pod.Log()) {
		assert.True(t, json.Valid([]byte(line)), line)
	}

	kubectl, err := fleet.Program("kubectl")
	s.must(err)
	plugins := t.TempDir()
	s.must(os.Symlink(rig.Binary, plugins+"/kubectl-mcdns"))
	command := exec.CommandContext(s.ctx, kubectl, "mcdns", "explain", "web", "-n", "shop", "--kubeconfig", s.host.AdminKubeconfig)
	command.Env = []string{"PATH=" + plugins}
	out, err := command.CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Contains(t, string(out), webName)
	assert.Contains(t, s.mcdns(0, "__complete", "join", "x", "--member-context", ""), "europe\n")
}
