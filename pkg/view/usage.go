package view

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mcdns/mcdns/pkg/records"
)

// RelyingOn returns the records, sorted, that have a name whose only addresses
// are a cluster's.
func (v *View) RelyingOn(cluster string) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flush()
	// A member that waits for a finalizer is as good as gone.
	stays := func(g records.Given) bool {
		it := v.MemberClusters.items[v.MemberClusters.key("", g.Cluster)]
		return g.Cluster != cluster && (it == nil || it.stored.GetDeletionTimestamp() == nil)
	}
	gives := func(g records.Given) bool { return g.Cluster == cluster }
	var relying []string
	for it := range v.dependents[records.Input{Kind: records.InputClusters}] {
		for _, given := range it.memory {
			if slices.ContainsFunc(given, gives) && !slices.ContainsFunc(given, stays) && it.stored.GetDeletionTimestamp() == nil {
				kind, _ := recordKind(it.stored)
				relying = append(relying, kind+" "+it.stored.GetNamespace()+"/"+it.stored.GetName())
				break
			}
		}
	}
	slices.Sort(relying)
	return relying
}

// Usage is what the records read and gave, at one moment.
type Usage struct {
	// Computations stays the same while the rest does.
	Computations uint64
	Inputs       []records.Input
	Memories     map[types.UID]records.Memory
}

// UsageAfter returns the present usage, or false if the view is cold or has
// computed nothing since the given count.
func (v *View) UsageAfter(computations uint64) (Usage, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flush()
	if !v.warm || v.computations == computations {
		return Usage{}, false
	}
	usage := Usage{Computations: v.computations, Inputs: slices.Collect(maps.Keys(v.dependents)), Memories: map[types.UID]records.Memory{}}
	for it := range v.dependents[records.Input{Kind: records.InputClusters}] {
		if it.memory != nil {
			usage.Memories[it.stored.GetUID()] = it.memory
		}
	}
	return usage, true
}

// Recall gives records the memories of an earlier run, so that a restart does
// not end the hold on a last address.
func (v *View) Recall(memories map[types.UID]records.Memory) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for it := range v.dependents[records.Input{Kind: records.InputClusters}] {
		if memory := memories[it.stored.GetUID()]; memory != nil {
			it.memory = memory
			v.markDirty(it)
		}
	}
	v.flush()
}
