package view

import (
	"strings"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
	"github.com/mcdns/mcdns/pkg/store"
)

// item is one stored object, and what the view remembers of computing it.
type item struct {
	resource *Resource
	key      string
	// stored has no status or resourceVersion, and is never modified.
	stored   Object
	revision int64
	// since is the first version that showed the last stored write, or 0 if none has.
	since uint64

	// claimedAt is nil if all claims date from revision.
	claimedAt *store.Claims
	// claimed are the names that the item claims, sorted, and endpoints what it has for those it owns.
	claimed     []string
	claimsDirty bool
	endpoints   []v1alpha1.Endpoint

	inputs []records.Input
	memory records.Memory
	// timed is set if the memory is to stay as it is while the view is cold.
	timed   bool
	pending bool
	dirty   bool
}

func (v *View) resourceOf(key string) *Resource {
	name, _, _ := strings.Cut(strings.TrimPrefix(key, "/"), "/")
	return v.resources[name]
}

func (v *View) applyWrite(w write) {
	r, event, object := w.resource, w.event, w.object
	it := r.items[event.Key]
	if it != nil && (it.since == 0 || event.Deleted) {
		// Watchers see every write, in order.
		v.computeDirty()
	}
	if it != nil && (event.Deleted || it.stored.GetUID() != object.GetUID()) {
		v.remove(it)
		it = nil
	}
	if event.Deleted {
		return
	}
	if it == nil {
		it = &item{resource: r, key: event.Key}
		r.items[event.Key] = it
	}
	it.stored, it.revision, it.since = object, event.Revision, 0
	it.claimedAt, it.claimsDirty = w.claims, true
	v.markDirty(it)
	v.markReaders(it)
}

func (v *View) remove(it *item) {
	delete(it.resource.items, it.key)
	it.dirty = false
	v.setResult(it, records.Result{})
	v.setEndpoints(it, nil)
	v.setClaims(it, nil)
	v.withdraw(it)
	v.markReaders(it)
}

// markReaders marks the items that have a stored object as an input.
func (v *View) markReaders(it *item) {
	if it.resource == v.MemberClusters {
		v.markDependents(records.Input{Kind: records.InputClusters})
	}
	if it.resource == v.Domains && it.stored.GetNamespace() == v.config.SystemNamespace {
		v.domainsDirty = true
		v.markDependents(records.Input{Kind: records.InputRules})
		v.markDependents(records.Input{Kind: records.InputDomain, Name: it.stored.GetName()})
	}
}
