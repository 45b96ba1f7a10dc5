package view

import (
	"context"
	"errors"

	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/mcdns/mcdns/pkg/store"
)

// Stored returns the resource's stored objects, in no order and without
// status, once the view has read the store. Callers do not modify them.
func (r *Resource) Stored(ctx context.Context) ([]Object, error) {
	var objects []Object
	err := r.view.awaitStore(ctx, func() bool {
		for _, it := range r.items {
			objects = append(objects, it.stored)
		}
		return r.view.storeRevision > 0
	})
	return objects, err
}

// CreateIfMissing stores an object of the server's own making. Like Discard, it
// works before Activate, so that the first answer already shows the result.
func (r *Resource) CreateIfMissing(ctx context.Context, object Object) error {
	object = shallowCopy(object)
	rest.FillObjectMetaSystemFields(object)
	object.SetGeneration(1)
	value, err := encode(object)
	if err != nil {
		return err
	}
	revision, err := r.view.config.Store.Put(ctx, r.key(object.GetNamespace(), object.GetName()), value, 0)
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	if err != nil {
		return err
	}
	return r.view.awaitStore(ctx, func() bool { return r.view.storeRevision >= revision })
}

// Discard removes an object that Stored returned, whatever its finalizers,
// unless it has changed since.
func (r *Resource) Discard(ctx context.Context, object Object) error {
	key := r.key(object.GetNamespace(), object.GetName())
	r.view.mu.Lock()
	c := r.state(key)
	r.view.mu.Unlock()
	if c.stored != object {
		return nil
	}
	if err := r.view.config.Store.Delete(ctx, key, c.revision); err != nil && !errors.Is(err, store.ErrConflict) {
		return err
	}
	return r.view.awaitStore(ctx, func() bool { return r.state(key).revision != c.revision })
}
