package view

import (
	"context"
	"slices"
	"strings"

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

	inputs  []records.Input
	memory  records.Memory
	pending bool
	dirty   bool
}

// Apply takes writes to the store. It is a store.Handler.
func (v *View) Apply(events []store.Event, revision int64) error {
	// Decoding comes first, so that a damaged entry changes nothing.
	objects := make([]Object, len(events))
	for i, event := range events {
		if r := v.resourceOf(event.Key); r != nil && !event.Deleted {
			objects[i] = r.newObject()
			if err := store.Decode(event.Entry, objects[i]); err != nil {
				return err
			}
		}
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	for i, event := range events {
		if r := v.resourceOf(event.Key); r != nil {
			v.applyWrite(r, event, objects[i])
		}
	}
	v.storeRevision = revision
	v.flush()
	v.applied.fire()
	return nil
}

func (v *View) resourceOf(key string) *Resource {
	name, _, _ := strings.Cut(strings.TrimPrefix(key, "/"), "/")
	return v.resources[name]
}

func (v *View) applyWrite(r *Resource, event store.Event, object Object) {
	it := r.items[event.Key]
	if it != nil && (it.since == 0 || event.Deleted) {
		// Watchers see every write, in order.
		v.flush()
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
	v.markDirty(it)
	v.markReaders(it)
}

func (v *View) remove(it *item) {
	delete(it.resource.items, it.key)
	it.dirty = false
	v.setResult(it, records.Result{})
	v.withdraw(it)
	v.markReaders(it)
}

// markReaders marks the items that have a stored object as an input.
func (v *View) markReaders(it *item) {
	if it.resource == v.Domains && it.stored.GetNamespace() == v.config.SystemNamespace {
		v.markDependents(records.Input{Kind: records.InputDomain, Name: it.stored.GetName()})
	}
}

func (v *View) markDependents(input records.Input) {
	if input.Kind == records.InputClusters {
		v.clustersDirty = true
	}
	for it := range v.dependents[input] {
		v.markDirty(it)
	}
}

func (v *View) markDirty(it *item) {
	if !it.dirty {
		it.dirty = true
		v.dirty = append(v.dirty, it)
	}
}

// flush computes whatever is dirty.
func (v *View) flush() {
	if v.clustersDirty {
		v.world.Clusters, v.clustersDirty = v.config.Members.Clusters(), false
	}
	for i := 0; i < len(v.dirty); i++ {
		if it := v.dirty[i]; it.dirty {
			it.dirty = false
			v.compute(it)
			v.computations++
		}
	}
	clear(v.dirty)
	v.dirty = v.dirty[:0]
}

// setResult keeps what an item's next computation needs, and what triggers it.
func (v *View) setResult(it *item, result records.Result) {
	it.memory = result.Memory
	switch {
	case result.Pending && !it.pending:
		v.pendingItems++
	case !result.Pending && it.pending:
		v.pendingItems--
	}
	it.pending = result.Pending

	if slices.Equal(it.inputs, result.Inputs) {
		return
	}
	// An input that stays is never seen as unwanted, or its lookup would start over.
	for _, input := range it.inputs {
		delete(v.dependents[input], it)
	}
	for _, input := range result.Inputs {
		if v.dependents[input] == nil {
			v.dependents[input] = map[*item]struct{}{}
			v.want(input, true)
		}
		v.dependents[input][it] = struct{}{}
	}
	for _, input := range it.inputs {
		if len(v.dependents[input]) == 0 {
			delete(v.dependents, input)
			v.want(input, false)
		}
	}
	it.inputs = result.Inputs
}

// want starts or stops the observations that are made only on demand.
func (v *View) want(input records.Input, wanted bool) {
	switch input.Kind {
	case records.InputHostname:
		v.config.Resolver.Track(input.Name, wanted)
	case records.InputNodeAddresses:
		v.config.Members.WantNodeAddresses(wanted)
	default:
	}
}

// awaitStore waits until a condition on what the store has delivered holds.
// The condition is called with v.mu held.
func (v *View) awaitStore(ctx context.Context, holds func() bool) error {
	for {
		v.mu.Lock()
		if holds() {
			v.mu.Unlock()
			return nil
		}
		applied := v.applied.wait()
		v.mu.Unlock()
		select {
		case <-applied:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
