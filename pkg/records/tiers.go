package records

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// tierOf is the number of tiers for a cluster that is in none.
func (e *evaluation) tierOf(cluster *Cluster) int {
	tiers := e.policy.Tiers
	if at := slices.IndexFunc(tiers, func(t v1alpha1.Tier) bool { return slices.Contains(t.Clusters, cluster.Name) }); at >= 0 {
		return at
	}
	for at, tier := range tiers {
		if tier.ClusterSelector != nil && parseSelector(tier.ClusterSelector).Matches(labels.Set(cluster.Labels)) {
			return at
		}
	}
	return len(tiers)
}

// standBy leaves the traffic to one tier of the chosen findings.
func (e *evaluation) standBy(findings []finding, previous []Given) {
	if len(e.policy.Tiers) == 0 {
		return
	}
	wait := e.policy.FailbackAfter.Or(0)
	// due is when each tier that can take traffic may have it back.
	due, last := map[int]time.Time{}, math.MaxInt
	for i := range findings {
		f := &findings[i]
		before, was := givenBy(previous, f.cluster.Name)
		if f.tier = e.tierOf(f.cluster); was && !before.Standby {
			last = min(last, f.tier)
		}
		if !f.chosen {
			continue
		}
		if wait > 0 {
			f.since = cmp.Or(before.Since, e.world.Now.UTC())
		}
		if at, known := due[f.tier]; !known || f.since.Add(wait).Before(at) {
			due[f.tier] = f.since.Add(wait)
		}
	}
	order := slices.Sorted(maps.Keys(due))
	// A tier that has yet to prove itself gets the traffic only if no other can.
	active := max(0, slices.IndexFunc(order, func(tier int) bool { return tier == last || !e.world.Now.Before(due[tier]) }))
	early := last == math.MaxInt && slices.ContainsFunc(findings, func(f finding) bool { return f.pending && f.tier < order[active] })
	for i := range findings {
		f := &findings[i]
		if f.standsIn = early; !f.chosen || f.tier == order[active] {
			continue
		}
		if f.chosen, f.standby = false, true; f.reason == v1alpha1.ClusterServing {
			f.reason = v1alpha1.ClusterStandby
		}
		if f.tier > order[active] {
			f.note("it stands by while policy.tiers[%d] has the traffic", order[active])
		} else {
			f.note("the traffic returns to its tier at %s, if that serves until then", due[f.tier].Format(time.RFC3339))
			e.expireAt(due[f.tier])
		}
	}
}
