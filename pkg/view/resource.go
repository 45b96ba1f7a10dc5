package view

import (
	"context"
	"path"
	"reflect"
	"strconv"
	"sync/atomic"

	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/third_party/forked/golang/btree"
)

// Resource is the storage of one kind of object. Its keys are
// /RESOURCE/NAMESPACE/NAME, and serve as keys in the store too.
type Resource struct {
	view      *View
	prefix    string
	newObject func() Object

	recent [sharedEvents]atomic.Pointer[sharedObject]

	// The rest is guarded by view.mu.
	items     map[string]*item
	served    *tree
	history   history
	snapshots map[uint64]snapshot
	changed   signal
}

var _ storage.Interface = (*Resource)(nil)

// entry is a served object, which is never modified.
type entry struct {
	key     string
	object  Object
	version uint64
}

// tree is ordered by key, and is cloned in constant time.
type tree = btree.BTree[entry]

func newTree() *tree {
	return btree.New(16, func(a, b entry) bool { return a.key < b.key })
}

func (v *View) addResource(name string, newObject func() Object) *Resource {
	r := &Resource{
		view: v, prefix: "/" + name, newObject: newObject,
		items: map[string]*item{}, served: newTree(), snapshots: map[uint64]snapshot{},
	}
	v.resources[name] = r
	return r
}

// Prefix is what all of the resource's keys start with.
func (r *Resource) Prefix() string {
	return r.prefix
}

func (r *Resource) key(namespace, name string) string {
	return path.Join(r.prefix, namespace, name)
}

func (r *Resource) get(key string) Object {
	found, _ := r.served.Get(entry{key: key})
	return found.object
}

// publish serves an object and returns its version, which is new only if the
// content is.
func (r *Resource) publish(key string, object Object) uint64 {
	previous, existed := r.served.Get(entry{key: key})
	if existed {
		object.SetResourceVersion(previous.object.GetResourceVersion())
		if reflect.DeepEqual(previous.object, object) {
			return previous.version
		}
	}
	version := r.view.nextVersion()
	object.SetResourceVersion(formatVersion(version))
	r.served.ReplaceOrInsert(entry{key: key, object: object, version: version})
	r.record(change{key: key, version: version, before: previous.object, after: object})
	return version
}

func (r *Resource) unpublish(key string) {
	if previous, existed := r.served.Delete(entry{key: key}); existed {
		r.record(change{key: key, version: r.view.nextVersion(), before: previous.object})
	}
}

func (r *Resource) record(c change) {
	// No watch can start from a version of before the view served reads.
	if r.view.term == nil || !r.view.warm {
		r.history.reset(c.version)
		return
	}
	it := r.items[c.key]
	if changed := r.view.config.Changed; changed != nil && it != nil && c.after != nil {
		changed(c.before, c.after)
	}
	if it != nil && it.since != 0 && c.after != nil {
		// Only status has changed, which no selector reads, so the old one need not be kept.
		c.before = c.after
	}
	c.at = r.view.world.Now
	r.history.add(c, r.served.Len())
	r.changed.fire()
}

func formatVersion(version uint64) string {
	return strconv.FormatUint(version, 10)
}

// Versioner implements storage.Interface.
func (r *Resource) Versioner() storage.Versioner {
	return storage.APIObjectVersioner{}
}

// Stats implements storage.Interface.
func (r *Resource) Stats(context.Context) (storage.Stats, error) {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	return storage.Stats{ObjectCount: int64(r.served.Len())}, nil
}

// GetCurrentResourceVersion implements storage.Interface.
func (r *Resource) GetCurrentResourceVersion(context.Context) (uint64, error) {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	if err := r.view.beginRead(0); err != nil {
		return 0, err
	}
	return r.view.version, nil
}

// ReadinessCheck implements storage.Interface. A cold view is ready: an
// unavailable APIService would block the deletion of every namespace.
func (r *Resource) ReadinessCheck() error { return nil }

// RequestWatchProgress implements storage.Interface. Only etcd's cacher calls it.
func (r *Resource) RequestWatchProgress(context.Context) error { return nil }

// EnableResourceSizeEstimation implements storage.Interface. Only etcd's cacher calls it.
func (r *Resource) EnableResourceSizeEstimation(storage.KeysFunc) error { return nil }

// CompactRevision implements storage.Interface.
func (r *Resource) CompactRevision() int64 { return 0 }
