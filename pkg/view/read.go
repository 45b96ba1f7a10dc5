package view

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
)

const (
	snapshotLifetime = 5 * time.Minute
	maxSnapshots     = 128
	// latestVersion in a continue token gives up on a consistent list.
	latestVersion = -1
)

// snapshot is the state that a continue token refers to.
type snapshot struct {
	served  *tree
	expires time.Time
}

// scope is one key, or all keys with a prefix.
type scope struct {
	key       string
	recursive bool
}

func (r *Resource) scope(key string, recursive bool) (scope, error) {
	key, err := storage.PrepareKey(r.prefix+"/", key, recursive)
	return scope{key: key, recursive: recursive}, err
}

func (s scope) holds(key string) bool {
	return key == s.key || (s.recursive && strings.HasPrefix(key, s.key))
}

// each visits the scope's entries from a key on, while visit returns true.
func (s scope) each(served *tree, from string, visit func(entry) bool) {
	served.AscendGreaterOrEqual(entry{key: max(s.key, from)}, func(e entry) bool { return s.holds(e.key) && visit(e) })
}

func (r *Resource) parseVersion(version string) (uint64, error) {
	parsed, err := r.Versioner().ParseResourceVersion(version)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q: give one that this server returned", version))
	}
	return parsed, nil
}

// Get implements storage.Interface.
func (r *Resource) Get(ctx context.Context, key string, opts storage.GetOptions, out runtime.Object) error {
	if _, err := r.scope(key, false); err != nil {
		return err
	}
	notOlderThan, err := r.parseVersion(opts.ResourceVersion)
	if err != nil {
		return err
	}
	r.view.mu.Lock()
	err = r.view.beginRead(notOlderThan)
	object := r.get(key)
	r.view.mu.Unlock()
	if err != nil {
		return err
	}
	if object == nil && !opts.IgnoreNotFound {
		return storage.NewKeyNotFoundError(key, 0)
	}
	warnIfBehind(ctx, object)
	copyInto(out, object)
	return nil
}

// GetList implements storage.Interface.
func (r *Resource) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	s, err := r.scope(key, opts.Recursive)
	if err != nil {
		return err
	}
	exact, from, err := storage.ValidateListOptions(s.key, r.Versioner(), opts)
	if err != nil {
		return err
	}
	if from == "" && opts.ResourceVersionMatch != metav1.ResourceVersionMatchExact {
		exact = 0
	}
	notOlderThan, err := r.parseVersion(opts.ResourceVersion)
	if err != nil {
		return err
	}
	served, version, err := r.stateAt(uint64(exact), notOlderThan)
	if err != nil {
		return err
	}
	if served == nil {
		return listExpired(s, from)
	}

	p, err := selectPage(served, s, from, opts.Predicate)
	if err != nil {
		return err
	}
	r.warnOfMembers(ctx, r.view.knownClusters())
	if p.remaining > 0 {
		r.pin(served, version)
	}
	token, remaining, err := storage.PrepareContinueToken(p.lastKey, s.key, int64(version), //nolint:gosec // Versions are below 2^63.
		opts.Predicate.Limit+p.remaining, p.remaining > 0, opts)
	if err != nil {
		return err
	}
	if err := meta.SetList(list, p.objects); err != nil {
		return err
	}
	return r.Versioner().UpdateList(list, version, token, remaining)
}

type page struct {
	objects []runtime.Object
	lastKey string
	// remaining counts the objects after the page, selected or not.
	remaining int64
}

func selectPage(served *tree, s scope, from string, predicate storage.SelectionPredicate) (p page, err error) {
	s.each(served, from, func(e entry) bool {
		if predicate.Limit > 0 && int64(len(p.objects)) == predicate.Limit {
			p.remaining++
			return true
		}
		var selected bool
		if selected, err = predicate.Matches(e.object); selected {
			p.objects, p.lastKey = append(p.objects, e.object), e.key
		}
		return err == nil
	})
	return p, err
}

// stateAt returns the objects at an exact version, or the present ones if that
// is 0. They are nil if the version is no longer kept.
func (r *Resource) stateAt(exact, notOlderThan uint64) (*tree, uint64, error) {
	v := r.view
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.beginRead(notOlderThan); err != nil {
		return nil, 0, err
	}
	if exact == 0 {
		exact = v.version
	}
	if r.history.lastVersion() <= exact && exact <= v.version {
		return r.served.Clone(), exact, nil
	}
	r.dropExpiredSnapshots(v.config.Clock.Now())
	return r.snapshots[exact].served, exact, nil
}

func (r *Resource) pin(served *tree, version uint64) {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	if _, pinned := r.snapshots[version]; pinned {
		return
	}
	if len(r.snapshots) >= maxSnapshots {
		delete(r.snapshots, slices.Min(slices.Collect(maps.Keys(r.snapshots))))
	}
	r.snapshots[version] = snapshot{served: served, expires: r.view.config.Clock.Now().Add(snapshotLifetime)}
}

func (r *Resource) dropExpiredSnapshots(now time.Time) {
	maps.DeleteFunc(r.snapshots, func(_ uint64, s snapshot) bool { return now.After(s.expires) })
}

func listExpired(s scope, from string) error {
	if from == "" {
		return apierrors.NewResourceExpired("that exact resource version is no longer kept: list without it")
	}
	token, err := storage.EncodeContinue(from, s.key, latestVersion)
	if err != nil {
		return err
	}
	expired := apierrors.NewResourceExpired("the continue token is too old: start the list again, " +
		"or go on with the token in this response to get the rest as it is now")
	expired.ErrStatus.Continue = token
	return expired
}
