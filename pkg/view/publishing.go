package view

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/dnsname"
	"github.com/mcdns/mcdns/pkg/records"
)

// Report takes outcomes of publishing, by name.
func (v *View) Report(outcomes map[string]records.Outcome) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for name, outcome := range outcomes {
		if reflect.DeepEqual(v.outcomes[name], outcome) {
			continue
		}
		if v.outcomes[name] = outcome; outcome.Endpoints == nil && outcome.Problem.Reason == "" {
			delete(v.outcomes, name)
		}
		if owner := v.owner(name); owner != nil {
			v.markDirty(owner)
			v.wakePump()
		}
	}
}

// ReportHolds takes all of one provider's held removals.
func (v *View) ReportHolds(provider string, holds []records.Hold) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.holds[provider] = holds
	v.markDependents(records.Input{Kind: records.InputHolds})
	v.wakePump()
}

// ForgetReports drops what a writer has reported, once it has stopped.
func (v *View) ForgetReports() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for name := range v.outcomes {
		if owner := v.owner(name); owner != nil {
			v.markDirty(owner)
		}
	}
	clear(v.outcomes)
	clear(v.holds)
	v.markDependents(records.Input{Kind: records.InputHolds})
	v.wakePump()
}

// Releases returns the tokens with which Domains release held removals.
func (v *View) Releases() (tokens []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, it := range v.Domains.items {
		if it.stored.GetNamespace() == v.config.SystemNamespace {
			tokens = append(tokens, it.stored.GetAnnotations()[v1alpha1.ReleaseDeletionsAnnotation])
		}
	}
	return tokens
}

// SetDoubt gives a reason for which any missing name may yet be wanted, or takes it back.
func (v *View) SetDoubt(why string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.doubt = why
}

// Doubt says why a name without endpoints may lack them by mistake, if it may.
// The empty name gives only a reason that holds for all. What ends a doubt may
// bring the name, so only its absence from Names after this call counts.
func (v *View) Doubt(name string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flush()
	if v.lacksLabels() {
		return "the host's namespaces have not been read"
	}
	if v.doubt == "" && v.awaitsMember(name) {
		return "not every member has been read or withdrawn"
	}
	return v.doubt
}

// awaitsMember reports whether a spec asks for a name while a member has not
// been read since the start.
func (v *View) awaitsMember(name string) bool {
	if !slices.ContainsFunc(v.world.Clusters, func(c records.Cluster) bool { return !c.Withdrawn && !c.Excused && (c.Objects == nil || c.Partial) }) {
		return false
	}
	if v.owner(name) != nil {
		return true
	}
	// The unread member's zone and region are unknown, so nothing claims their names.
	prefix, rest, generated := strings.Cut(name, ".svc.")
	for ancestor := range dnsname.Ancestry(rest) {
		if generated && v.owner(prefix+".svc."+ancestor) != nil {
			return true
		}
	}
	return false
}

func (v *View) published(it *item) metav1.Condition {
	return records.Published(v.owned(it), it.endpoints, v.outcomes)
}

func (v *View) owned(it *item) []string {
	return slices.DeleteFunc(slices.Clone(it.claimed), func(name string) bool { return v.owner(name) != it })
}

// deletionsHeld shows a hold on the Domains that overlap its zone or, if none
// does, on all.
func (v *View) deletionsHeld(object *v1alpha1.Domain) metav1.Condition {
	own, _ := dnsname.Canonical(object.Domain, dnsname.Host)
	all := slices.Collect(maps.Keys(v.domainsInEffect()))
	var holds []records.Hold
	for _, provider := range slices.Sorted(maps.Keys(v.holds)) {
		for _, hold := range v.holds[provider] {
			overlaps := func(domain string) bool {
				return dnsname.Within(domain, hold.Zone) || dnsname.Within(hold.Zone, domain)
			}
			if overlaps(own) || !slices.ContainsFunc(all, overlaps) {
				holds = append(holds, hold)
			}
		}
	}
	return records.DeletionsHeld(object, holds)
}
