package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

func tiers(names ...string) (all []v1alpha1.Tier) {
	for _, name := range names {
		all = append(all, v1alpha1.Tier{Clusters: strings.Fields(name)})
	}
	return all
}

func drained(c Cluster) Cluster {
	c.Drained = true
	return c
}

func gone(c Cluster) Cluster {
	c.State, c.Withdrawn = v1alpha1.MemberLost, true
	return c
}

// probing fails the addresses that end in 9, and has no verdict on those that end in 5.
func probing(key string) Health {
	p, _ := ProbeOf(key)
	return map[byte]Health{1: {Up: true}, 2: {Up: true}, 3: {Up: true}, 9: {Failure: "refused"}}[p.Address.Addr().As16()[15]%10]
}

func outcome(status v1alpha1.ServiceDNSRecordStatus, result Result) (text string) {
	for _, c := range status.DNS {
		text += string(c.Reason) + " "
	}
	return text + "| " + strings.ReplaceAll(strings.ReplaceAll(strings.Join(zone(result), "; "), " 180", ""), "192.0.2", "")
}

func TestPolicies(t *testing.T) {
	a, b := cluster("a", serving("192.0.2.1")), cluster("b", serving("192.0.2.2"))
	sick, dead, halfDead := cluster("a", unready("192.0.2.1")), cluster("b", serving("192.0.2.9")), cluster("c", serving("192.0.2.3", "192.0.2.19"))
	gold := b
	gold.Labels = map[string]string{"class": "gold"}
	probe := &v1alpha1.Probe{Port: new(int32(443))}
	for _, c := range []struct {
		policy   v1alpha1.Policy
		clusters []Cluster
		want     string
	}{
		{v1alpha1.Policy{}, []Cluster{drained(a), b}, "Drained Serving | P.D A .2"},
		{v1alpha1.Policy{}, []Cluster{sick, drained(b)}, "NoReadyEndpoints Drained | P.D A .2"},
		{v1alpha1.Policy{}, []Cluster{drained(cluster("a", serving("192.0.2.1"), "eu")), b}, "Drained Serving | P.eu.D CNAME P.D; P.D A .2"},
		{v1alpha1.Policy{Tiers: tiers("b", "a")}, []Cluster{cluster("a", serving("192.0.2.1"), "eu"), b}, "Standby Serving | P.eu.D A .1; P.D A .2"},
		{v1alpha1.Policy{Tiers: tiers("a")}, []Cluster{sick, b}, "NoReadyEndpoints Serving | P.D A .2"},
		{v1alpha1.Policy{Tiers: tiers("a", "b")}, []Cluster{drained(a), b}, "Drained Serving | P.D A .2"},
		{v1alpha1.Policy{Tiers: []v1alpha1.Tier{{ClusterSelector: &metav1.LabelSelector{MatchLabels: gold.Labels}}}}, []Cluster{a, gold}, "Standby Serving | P.D A .2"},
		{v1alpha1.Policy{}, []Cluster{sick}, "NoReadyEndpoints | "},
		{v1alpha1.Policy{WhenAllDown: "KeepAll", Tiers: tiers("a")}, []Cluster{sick, gone(b)}, "NoReadyEndpoints Unreachable | P.D A .1 .2"},
		{v1alpha1.Policy{Probe: probe}, []Cluster{a, dead, halfDead}, "Serving ProbeFailed Serving | P.D A .1 .3"},
		{v1alpha1.Policy{Probe: probe}, []Cluster{sick, dead}, "NoReadyEndpoints ProbeFailed | P.D A .9"},
		{v1alpha1.Policy{Probe: probe}, []Cluster{dead, drained(cluster("c", serving("192.0.2.5")))}, "Serving Drained | P.D A .9"},
		{v1alpha1.Policy{Probe: probe}, []Cluster{cluster("a", serving("192.0.2.1", "2001:db8::9")), cluster("b", serving("192.0.2.9", "2001:db8:1::9"))},
			"Serving ProbeFailed | P.D A .1; P.D AAAA 2001:db8::9"},
		{v1alpha1.Policy{Probe: probe}, []Cluster{a, gone(b), gone(cluster("c", serving("192.0.2.5", "192.0.2.9")))}, "Serving Serving Unreachable | P.D A .1 .2"},
		{v1alpha1.Policy{Probe: probe}, []Cluster{a, cluster("b", serving("192.0.2.5"))}, "Serving Serving | P.D A .1 .5"},
		{v1alpha1.Policy{Probe: probe, Tiers: tiers("b")}, []Cluster{drained(a), dead}, "Drained ProbeFailed | P.D A .1"},
	} {
		w := world(nil, c.clusters...)
		w.Health = probing
		got := outcome(ForService(serviceRecord(spec{Policy: &c.policy}), w, nil))
		assert.ElementsMatch(t, strings.FieldsFunc(c.want, isSeparator), strings.FieldsFunc(got, isSeparator))
	}
}

func isSeparator(r rune) bool { return r == '|' || r == ';' }

func TestFailbackWaitsForAnUnbrokenStretch(t *testing.T) {
	record := serviceRecord(spec{Policy: &v1alpha1.Policy{Tiers: tiers("a", "b"), FailbackAfter: "1m"}})
	var memory Memory
	for _, step := range []struct {
		second int64
		a, b   bool
		want   string
	}{
		{0, true, true, ".1"}, {10, false, true, ".2"}, {20, true, true, ".2"}, {70, false, true, ".2"}, {75, true, true, ".2"},
		{134, true, true, ".2"}, {135, true, true, ".1"}, {140, false, true, ".2"}, {141, true, true, ".2"}, {142, true, false, ".1"}, {143, true, true, ".1"},
	} {
		a, b := serving("192.0.2.1"), serving("192.0.2.2")
		a.service.Ready, b.service.Ready = step.a, step.b
		w := world(nil, cluster("a", a), cluster("b", b))
		w.Now = time.Unix(1e9+step.second, 0)
		status, result := ForService(record, w, memory)
		assert.True(t, strings.HasSuffix(outcome(status, result), "A "+step.want), "second %d: %s", step.second, outcome(status, result))
		if step.second == 134 {
			assert.Equal(t, time.Second, result.Expires.Sub(w.Now))
		}
		// As a checkpoint carries it to another replica.
		stored, err := json.Marshal(result.Memory)
		memory = nil
		require.NoError(t, errors.Join(err, json.Unmarshal(stored, &memory)))
	}
}

func TestARestartDoesNotMoveTrafficToADeadBalancer(t *testing.T) {
	record := serviceRecord(spec{Policy: &v1alpha1.Policy{Probe: &v1alpha1.Probe{Port: new(int32(443))}}})
	var result Result
	for _, a := range []*objects{serving("192.0.2.1"), unready("192.0.2.1")} {
		w := world(nil, cluster("a", a), cluster("b", serving("192.0.2.9")))
		w.Health, w.AddressGrace = probing, time.Minute
		_, result = ForService(record, w, result.Memory)
		assert.Equal(t, []string{"P.D 180 A 192.0.2.1"}, zone(result))
	}
}

func TestANewRecordDoesNotWaitForFailback(t *testing.T) {
	record := serviceRecord(spec{Policy: &v1alpha1.Policy{Tiers: tiers("a", "b"), FailbackAfter: "1h"}})
	var result Result
	for _, lookup := range []Lookup{{}, {}, {Answered: true, Addresses: []string{"192.0.2.1"}}} {
		w := world(map[string]Lookup{"lb.example": lookup}, cluster("a", serving("lb.example")), cluster("b", serving("192.0.2.2")))
		_, result = ForService(record, w, result.Memory)
	}
	assert.Equal(t, []string{"192.0.2.1"}, result.Endpoints[0].Targets)
}

func TestStatusTellsWhatRulesDoToOneName(t *testing.T) {
	w := world(nil, drained(cluster("a", serving("192.0.2.1"))), cluster("b", serving("10.0.0.2")))
	w.Rules = NewRules([]*v1alpha1.Domain{{Domain: "pub.example.com", ExcludeTargetCIDRs: []string{"10.0.0.0/8"}}}, false)
	status, _ := ForService(serviceRecord(spec{Hosts: []string{"www.pub.example.com"}}), w, nil)
	assert.NotEmpty(t, status.DNS[0].LoadBalancer.Ingress, "the drained cluster has the host's only address")
	status, _ = ForService(serviceRecord(spec{DNSPrefix: "www.pub"}), w, nil)
	assert.Contains(t, ready(status.Conditions).Message, "www.pub.example.com has no address that")

	w = world(nil, cluster("a", unready("192.0.2.1")))
	w.Rules.RequireDomain = true
	status, _ = ForService(serviceRecord(spec{}), w, nil)
	assert.Equal(t, v1alpha1.ReasonNotAllowed, ready(status.Conditions).Reason, "before anything serves")
}

func TestRouteHostsGoWhereTheyAreRouted(t *testing.T) {
	routing := func(address string, hostnames ...string) *objects {
		return &objects{
			route:    &Route{Hostnames: hostnames, Parents: []Parent{{Gateway: types.NamespacedName{Name: "gw"}, Accepted: true}}},
			gateways: map[string]Gateway{"gw": {Programmed: true, Addresses: balancer(address), Listeners: []Listener{{Name: "l"}}}},
		}
	}
	var result Result
	step := func(hosts []string, clusters ...Cluster) []string {
		_, result = ForRoute(&v1alpha1.RouteDNSRecord{Spec: v1alpha1.RouteDNSRecordSpec{Hosts: hosts}}, world(nil, clusters...), result.Memory)
		return zone(result)
	}
	a, b := cluster("a", routing("192.0.2.1", "x.test", "y.test")), cluster("b", routing("192.0.2.2", "x.test"))
	assert.Equal(t, []string{"y.test 180 A 192.0.2.1", "z.test 180 A 192.0.2.1 192.0.2.2"}, step([]string{"y.test", "z.test"}, a, b))
	undrained := step(nil, a, drained(b))
	assert.Equal(t, undrained, step(nil, cluster("a", &objects{}), drained(b)), "while a's routes are unread")
	assert.Equal(t, []string{"*.test 180 A 192.0.2.1"}, step(nil, cluster("a", routing("192.0.2.1", "*.test"))))

	anyHost := cluster("b", routing("192.0.2.2"))
	step(nil, gone(a), anyHost)
	assert.Contains(t, step(nil, gone(cluster("a", &objects{})), anyHost), "y.test 180 A 192.0.2.2", "after a restart in a's outage")
	unaccepted := routing("192.0.2.1", "z.test")
	unaccepted.route.Parents[0].Accepted = false
	assert.Equal(t, []string{"z.test 180 A 192.0.2.2"}, step([]string{"z.test"}, cluster("a", unaccepted), b))
}

func TestSteeredAnswersAreValidAndHaveNoHistory(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	lookups := map[string]Lookup{"lb.example": {Answered: true, Addresses: []string{"192.0.2.9"}}, "slow.example": {Answered: true}}
	for round := range 1500 {
		policy := &v1alpha1.Policy{
			Tiers: pick(random, nil, tiers("c0", "c1 c2"), tiers("c2")), WhenAllDown: pick[v1alpha1.WhenAllDown](random, "", "KeepAll"),
			Probe: pick(random, nil, &v1alpha1.Probe{Port: new(int32(80))}),
		}
		record := serviceRecord(spec{DNSPrefix: "www", Hosts: some(random, "a.example.com", "a.eu.example.com", "b.example.org"), Policy: policy})
		excluded := some(random, "192.0.2.1/32", "2001:db8::/32", "192.0.2.8/29")
		at := pick(random, "example.com", "eu.example.com", "example.org")
		var memory Memory
		for range 4 {
			var clusters []Cluster
			for i := range 3 {
				c := randomCluster(random, fmt.Sprint("c", i))
				clusters = append(clusters, pick(random, c, c, drained(c)))
			}
			w := world(lookups, clusters...)
			w.Health, w.Rules = probing, NewRules([]*v1alpha1.Domain{{Domain: at, ExcludeTargetCIDRs: excluded}}, false)
			_, after := ForService(record, w, memory)
			_, direct := ForService(record, w, nil)
			requireValidZone(t, after.Endpoints, round)
			require.Equal(t, direct.Endpoints, after.Endpoints, "round %d", round)
			for _, e := range after.Endpoints {
				require.False(t, slices.ContainsFunc(e.Targets, w.Rules.exclusionsAt(e.DNSName).covers), "round %d", round)
			}
			memory = after.Memory

			for i := range w.Clusters {
				w.Clusters[i].Drained = false
			}
			w.Rules = Rules{}
			_, empty := ForService(serviceRecord(spec{Policy: &v1alpha1.Policy{}}), w, nil)
			_, none := ForService(serviceRecord(spec{}), w, nil)
			require.Equal(t, none, empty)
			_, steered := ForService(record, w, nil)
			require.True(t, len(none.Endpoints) == 0 || len(steered.Endpoints) > 0, "round %d: a policy takes no last address", round)
		}
	}
}

func TestWhoMayPublish(t *testing.T) {
	domain := func(name, domain string, allowed *v1alpha1.AllowedNamespaces) *v1alpha1.Domain {
		return &v1alpha1.Domain{ObjectMeta: metav1.ObjectMeta{Name: name}, Domain: domain, AllowedNamespaces: allowed}
	}
	w := world(nil)
	w.NamespaceLabels = func(name string) (map[string]string, bool) { return map[string]string{"team": name}, true }
	w.Rules = NewRules([]*v1alpha1.Domain{
		domain("d", "Example.com.", &v1alpha1.AllowedNamespaces{Names: []string{"a"}, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "b"}}}),
		domain("eu.d", "example.com", &v1alpha1.AllowedNamespaces{Names: []string{"a"}}), domain("open", "open.example.com", nil), domain("c", "c.example.com", &v1alpha1.AllowedNamespaces{Names: []string{"c"}}),
	}, true)
	for name, want := range map[string]string{
		"example.com": "ab", "*.example.com": "ab", "x.open.example.com": "abc", "x.c.example.com": "c", "notexample.com": "",
		"web.a.eu.d.svc.example.com": "a", "api.d.svc.example.com": "ab",
		"web.a.d.svc.example.com": "a", "*.b.d.svc.zone.region.example.com": "b", "*.d.svc.example.com": "", "web.a.d.svc.open.example.com": "a",
	} {
		got := ""
		for _, namespace := range []string{"a", "b", "c"} {
			if w.Forbids(namespace, name) == "" {
				got += namespace
			}
		}
		assert.Equal(t, want, got, name)
	}
}

func TestPrivateAddressesArePointedOutOrKeptOut(t *testing.T) {
	w := world(nil, cluster("a", serving("10.0.0.1"), "eu"), cluster("b", serving("192.0.2.2")))
	record := serviceRecord(spec{Hosts: []string{"inside.example.org"}})
	status, _ := ForService(record, w, nil)
	assert.Contains(t, ready(status.Conditions).Message, "private and public addresses are mixed")

	w.Rules = NewRules([]*v1alpha1.Domain{{Domain: "example.com", ExcludeTargetCIDRs: []string{"10.0.0.0/8"}}}, false)
	status, result := ForService(record, w, nil)
	assert.ElementsMatch(t, []string{"inside.example.org 180 A 10.0.0.1 192.0.2.2", "P.eu.D 180 CNAME P.D", "P.D 180 A 192.0.2.2"}, zone(result))
	assert.Contains(t, status.DNS[0].Message, "excludeTargetCIDRs")
}
