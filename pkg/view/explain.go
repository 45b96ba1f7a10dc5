package view

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// Explain says what lies behind the DNSEndpoint with a key: what each cluster was
// seen to have, and which names are the object's.
func (v *View) Explain(key string) (clusters []v1alpha1.ClusterObservation, owned []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flush()
	it := v.Endpoints.items[key]
	if computed := v.Endpoints.get(key); it == nil && computed != nil {
		record := metav1.GetControllerOfNoCopy(computed)
		r := v.resources[strings.ToLower(record.Kind)+"s"]
		it = r.items[r.key(computed.GetNamespace(), record.Name)]
	}
	if it == nil {
		return nil, nil
	}
	_, result := v.evaluate(it)
	return result.Observations(), v.owned(it)
}

// Tally is a kind of object with a condition.
type Tally struct{ Kind, Condition, Status, Reason string }

// Census counts the conditions of records and stored DNSEndpoints. It is empty
// unless the view serves, so that replicas do not count them twice.
func (v *View) Census() map[Tally]int {
	v.mu.Lock()
	defer v.mu.Unlock()
	counts := map[Tally]int{}
	for _, r := range v.resources {
		if v.term == nil || r == v.Domains || r == v.MemberClusters {
			continue
		}
		for key, it := range r.items {
			for _, c := range ConditionsOf(r.get(key)) {
				counts[Tally{KindOf(it.stored), c.Type, string(c.Status), c.Reason}]++
			}
		}
	}
	return counts
}
