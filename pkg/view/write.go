package view

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/klog/v2"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/store"
)

var errComputed = errors.New("a computed object cannot be written")

// versionOnCreate is the library's error as a 400, which it would answer with 500.
type versionOnCreate struct{ *apierrors.StatusError }

func (versionOnCreate) Unwrap() error { return storage.ErrResourceVersionSetOnCreate }

// current is a key's state at one moment. It is zero if there is no object.
type current struct {
	served, stored Object
	version        uint64
	revision       int64
	claimedAt      *store.Claims
}

// state is called with view.mu held.
func (r *Resource) state(key string) current {
	e, _ := r.served.Get(entry{key: key})
	c := current{served: e.object, version: e.version}
	if it := r.items[key]; it != nil {
		c.stored, c.revision, c.claimedAt = it.stored, it.revision, it.claimedAt
	}
	return c
}

func (r *Resource) beginWrite(key string) (current, error) {
	if _, err := r.scope(key, false); err != nil {
		return current{}, err
	}
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	if err := r.view.beginWrite(); err != nil {
		return current{}, err
	}
	c := r.state(key)
	if c.served != nil && c.stored == nil {
		return current{}, errComputed
	}
	return c, nil
}

// Create implements storage.Interface.
func (r *Resource) Create(ctx context.Context, key string, object, out runtime.Object, _ uint64) error {
	if object.(Object).GetResourceVersion() != "" {
		return versionOnCreate{apierrors.NewBadRequest("metadata.resourceVersion must not be set on an object to be created: remove it")}
	}
	value, err := encode(object.(Object), current{})
	if err != nil {
		return err
	}
	if _, err := r.beginWrite(key); err != nil {
		return err
	}
	written, err := r.commit(ctx, key, value, 0)
	if errors.Is(err, store.ErrConflict) {
		return storage.NewKeyExistsError(key, 0)
	}
	if err == nil {
		copyInto(out, written)
	}
	return err
}

// GuaranteedUpdate implements storage.Interface. It retries only if the stored
// object changes meanwhile, not if its status does.
func (r *Resource) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, tryUpdate storage.UpdateFunc, _ runtime.Object,
) error {
	for {
		c, err := r.beginWrite(key)
		if err != nil {
			return err
		}
		if c.served == nil && !ignoreNotFound {
			return storage.NewKeyNotFoundError(key, 0)
		}
		existing := r.newObject()
		copyInto(existing, c.served)
		if err := preconditions.Check(key, existing); err != nil {
			return err
		}
		updated, _, err := tryUpdate(existing, storage.ResponseMeta{ResourceVersion: c.version})
		if err != nil {
			return err
		}
		updated = c.withHidden(updated.(Object))
		value, err := encode(updated.(Object), c)
		if err != nil {
			return err
		}
		written := c.served
		if !c.holds(updated.(Object)) {
			written, err = r.commit(ctx, key, value, c.revision)
		}
		if err == nil {
			copyInto(out, written)
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// withHidden keeps the endpoints that are stored but not shown, unless the spec is edited.
func (c current) withHidden(updated Object) Object {
	endpoint, isEndpoint := updated.(*v1alpha1.DNSEndpoint)
	if !isEndpoint || c.stored == nil || !equality.Semantic.DeepEqual(endpoint.Spec, c.served.(*v1alpha1.DNSEndpoint).Spec) {
		return updated
	}
	whole := *endpoint
	whole.Spec = c.stored.(*v1alpha1.DNSEndpoint).Spec
	return &whole
}

func (c current) holds(object Object) bool {
	if c.stored == nil {
		return false
	}
	stored, storedErr := store.Encode(c.stored)
	value, err := store.Encode(storedPart(object))
	return storedErr == nil && err == nil && bytes.Equal(stored, value)
}

// Delete implements storage.Interface.
func (r *Resource) Delete(ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, _ runtime.Object, _ storage.DeleteOptions,
) error {
	for {
		c, err := r.beginWrite(key)
		if err != nil {
			return err
		}
		if c.served == nil {
			return storage.NewKeyNotFoundError(key, 0)
		}
		copyInto(out, c.served)
		if err := preconditions.Check(key, out); err != nil {
			return err
		}
		if err := validate(ctx, out); err != nil {
			return err
		}
		last, err := r.commit(ctx, key, nil, c.revision)
		if err == nil {
			copyInto(out, last)
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// SpecUnchangedSince reports whether only the status of an object has changed
// from one version up to now.
func (r *Resource) SpecUnchangedSince(key, version string) bool {
	parsed, err := r.parseVersion(version)
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	it := r.items[key]
	return err == nil && it != nil && it.since <= parsed && parsed <= r.state(key).version
}

// CheckSize refuses an object that is too large to store, as a write would.
func CheckSize(object Object) error {
	_, err := encode(object, current{})
	return err
}

// encode returns the stored form of an object that takes the place of another, or of none.
func encode(object Object, previous current) ([]byte, error) {
	value, err := store.EncodeWithClaims(storedPart(object), inheritClaims(object, previous))
	if err == nil && len(value) > store.MaxValueSize {
		return nil, apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("the object takes %d bytes and the limit is %d: split it", len(value), store.MaxValueSize))
	}
	return value, err
}

// commit writes a value, or deletes if that is nil, and returns the object as
// the view then has it. After a conflict, too, the view has caught up.
func (r *Resource) commit(ctx context.Context, key string, value []byte, expected int64) (Object, error) {
	v := r.view
	// The lock keeps another request's write out of this one's response.
	unlock, err := v.keyLocks.lock(ctx, key)
	if err != nil {
		return nil, apierrors.NewTimeoutError("the write waited too long for another, and was not made", 0)
	}
	defer unlock()
	before, err := r.beginWrite(key)
	if err != nil {
		return nil, err
	}
	if before.revision != expected {
		return nil, store.ErrConflict
	}

	revision, err := r.write(ctx, key, value, expected)
	if errors.Is(err, store.ErrNotAttempted) {
		return nil, errNotActive()
	}
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return nil, storeFailed(ctx, key, err)
	}

	var written Object
	if err := v.awaitStore(ctx, func() bool {
		after := r.state(key)
		if written = after.served; written == nil && before.served != nil {
			written = shallowCopy(before.served)
			written.SetResourceVersion(formatVersion(r.history.lastVersion()))
		}
		if revision > 0 {
			return v.storeRevision >= revision
		}
		return after.revision != expected
	}); err != nil {
		return nil, storeFailed(ctx, key, err)
	}
	return written, err
}

// write puts a value, or deletes if that is nil and then returns no revision.
func (r *Resource) write(ctx context.Context, key string, value []byte, expected int64) (int64, error) {
	if value == nil {
		return 0, r.view.config.Store.Delete(ctx, key, expected)
	}
	return r.view.config.Store.Put(ctx, key, value, expected)
}

func storeFailed(ctx context.Context, key string, err error) error {
	klog.FromContext(ctx).Error(err, "The store did not confirm a write", "key", key)
	return apierrors.NewServiceUnavailable(fmt.Sprintf("the store did not confirm the write (%v): read the object to see if it was made", err))
}
