package view

import (
	"context"
	"path"
	"sync"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/store"
)

// write is an event of the store, decoded. A deletion has no object.
type write struct {
	resource *Resource
	event    store.Event
	object   Object
	claims   *store.Claims
}

// inbox holds what the store has delivered until the next flush. The lease's
// renewals come through the same watch, which so need not wait for a computation.
type inbox struct {
	mu     sync.Mutex
	writes []write
	// revision is the latest, and 0 until the store has been read.
	revision int64
}

func (i *inbox) put(writes []write, revision int64) (first bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	first = i.revision == 0
	i.writes, i.revision = append(i.writes, writes...), revision
	return first
}

func (i *inbox) take() (writes []write, revision int64) {
	i.mu.Lock()
	defer i.mu.Unlock()
	writes, i.writes = i.writes, nil
	return writes, i.revision
}

// Apply takes writes to the store. It is a store.Handler.
func (v *View) Apply(events []store.Event, revision int64) (err error) {
	var writes []write
	for _, event := range events {
		w := write{resource: v.resourceOf(event.Key), event: event}
		if w.resource == nil {
			continue
		}
		if !event.Deleted {
			w.object = w.resource.newObject()
			if w.claims, err = store.DecodeWithClaims(event.Entry, w.object); err != nil {
				return err
			}
		}
		writes = append(writes, w)
	}
	// The handlers after this one need the members at once, and the records at the start.
	for _, w := range writes {
		if w.resource == v.MemberClusters {
			member, _ := w.object.(*v1alpha1.MemberCluster)
			v.config.Members.Configure(path.Base(w.event.Key), member)
		}
	}
	if first := v.inbox.put(writes, revision); first {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.flush()
	}
	v.wakePump()
	return nil
}

func (v *View) takeWrites() {
	writes, revision := v.inbox.take()
	if len(writes) == 0 && revision == v.storeRevision {
		return
	}
	for _, w := range writes {
		v.applyWrite(w)
	}
	if v.storeRevision == 0 {
		v.warmBy = v.config.Clock.Now().Add(v.config.WarmUpLimit)
		v.expireAt(v.warmBy)
	}
	v.storeRevision = revision
	v.applied.fire()
}

// awaitStore waits until a condition on what the store has delivered holds.
// The condition is called with v.mu held.
func (v *View) awaitStore(ctx context.Context, holds func() bool) error {
	for {
		v.mu.Lock()
		if v.flush(); holds() {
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
