package writer

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/dnsname"
	"github.com/mcdns/mcdns/pkg/records"
	"github.com/mcdns/mcdns/pkg/view"
)

// router decides which providers get a name, and merges what they report.
type router struct {
	view    *view.View
	targets []Target

	mu sync.Mutex
	// By target: its zones (nil until listed), why listing fails, and its outcomes.
	zones    []map[string]bool
	failures []records.Problem
	outcomes []map[string]records.Outcome
	// copies are the last that were read of its zones.
	copies []map[string]*contents
	// generation moves when any zones do.
	generation int
}

func newRouter(v *view.View, targets []Target) *router {
	r := &router{view: v, targets: targets, zones: make([]map[string]bool, len(targets)), failures: make([]records.Problem, len(targets))}
	for range targets {
		r.outcomes, r.copies = append(r.outcomes, map[string]records.Outcome{}), append(r.copies, map[string]*contents{})
	}
	return r
}

func (r *router) setZones(target int, zones map[string]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.zones[target] == nil || !maps.Equal(r.zones[target], zones) {
		r.zones[target] = zones
		maps.DeleteFunc(r.copies[target], func(zone string, _ *contents) bool { return !zones[zone] })
		r.generation++
	}
}

func (r *router) setFailure(target int, failure records.Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.zones[target] == nil && r.failures[target] != failure {
		r.failures[target] = failure
		r.generation++
	}
}

func (r *router) currentGeneration() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.generation
}

// route returns the zone with the longest matching suffix, and all targets that
// have it. It is called with r.mu held.
func (r *router) route(name string) (zone string, targets []int) {
	for zone := range dnsname.Ancestry(name) {
		for i, target := range r.targets {
			if r.zones[i][zone] && target.Filter.allows(name) {
				targets = append(targets, i)
			}
		}
		if len(targets) > 0 {
			return zone, targets
		}
		// A target that has yet to list its zones may have this one. Its names must
		// not go to a parent zone meanwhile, which may be public.
		for i, target := range r.targets {
			if r.zones[i] == nil && target.Filter.allows(name) && target.Filter.names(zone) {
				return "", nil
			}
		}
	}
	return "", nil
}

// zoneAt returns the zone that a name belongs in at a target, or nothing.
func (r *router) zoneAt(target int, name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if zone, targets := r.route(name); slices.Contains(targets, target) {
		return zone
	}
	return ""
}

// isPublished reports whether a name's own zone holds its present content.
func (r *router) isPublished(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	outcome, settled := r.merge(name)
	return settled && outcome.Problem.Reason == ""
}

// report takes a target's outcomes, and tells the view about those names and the touched ones.
func (r *router) report(target int, outcomes map[string]records.Outcome, touched []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, outcome := range outcomes {
		if r.outcomes[target][name] = outcome; outcome.Endpoints == nil && outcome.Problem.Reason == "" {
			delete(r.outcomes[target], name)
		}
	}
	merged := map[string]records.Outcome{}
	for _, name := range slices.AppendSeq(touched, maps.Keys(outcomes)) {
		if outcome, settled := r.merge(name); settled {
			merged[name] = outcome
		}
	}
	if len(merged) > 0 {
		r.view.Report(merged)
	}
}

// merge returns a name's outcome, or false while a target has yet to act.
func (r *router) merge(name string) (merged records.Outcome, settled bool) {
	merged.Endpoints, settled = r.view.Names.Get(name), true
	_, targets := r.route(name)
	for _, i := range targets {
		if outcome := r.outcomes[i][name]; !reflect.DeepEqual(outcome.Endpoints, merged.Endpoints) {
			settled = false
		} else if outcome.Problem.Reason != "" {
			return outcome, true
		}
	}
	if len(targets) > 0 || merged.Endpoints == nil {
		return merged, settled
	}
	for i, target := range r.targets {
		if r.zones[i] == nil && target.Filter.allows(name) {
			merged.Problem = r.failures[i]
			return merged, merged.Problem.Reason != ""
		}
	}
	merged.Problem = problem(v1alpha1.ReasonNoZone, "no provider has a zone for it: create one, or check --domain-filter and --exclude-domains")
	return merged, true
}
