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

// CreateIfMissing stores an object of the server's own making. Like Replace, it
// works before Activate, so that the first answer already shows the result.
func (r *Resource) CreateIfMissing(ctx context.Context, object Object) error {
	object = shallowCopy(object)
	rest.FillObjectMetaSystemFields(object)
	object.SetGeneration(1)
	value, err := encode(object, current{})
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

// Replace stores a changed copy of an object that Stored returned, or removes
// the object whatever its finalizers if that is nil. It does nothing if the
// object has changed since.
func (r *Resource) Replace(ctx context.Context, object, changed Object) (err error) {
	key := r.key(object.GetNamespace(), object.GetName())
	r.view.mu.Lock()
	c := r.state(key)
	r.view.mu.Unlock()
	if c.stored != object {
		return nil
	}
	var value []byte
	if changed != nil {
		if value, err = encode(changed, c); err != nil {
			return err
		}
	}
	if _, err := r.write(ctx, key, value, c.revision); err != nil && !errors.Is(err, store.ErrConflict) {
		return err
	}
	return r.view.awaitStore(ctx, func() bool { return r.state(key).revision != c.revision })
}
