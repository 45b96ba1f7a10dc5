package view

import (
	"slices"
	"sort"
	"time"
)

const (
	minHistory = 4096
	// One member's flap changes every record twice.
	historyPerObject = 4
	// Beyond this many members, records are so large that they keep fewer.
	fewMembers = 10
	historyAge = 5 * time.Minute
)

// change is one step in a resource's history. before is nil for a creation,
// and after for a deletion.
type change struct {
	key           string
	version       uint64
	at            time.Time
	before, after Object
}

// history is a resource's recent changes, oldest first.
type history struct {
	changes []change
	// floor is the oldest version from which nothing is missing.
	floor uint64
	// limit does not shrink with the resource, or a mass deletion would expire watches.
	limit int
}

func (r *Resource) historyLimit() int {
	objects, members := r.served.Len(), len(r.view.world.Clusters)
	if r == r.view.Endpoints || members <= fewMembers {
		return historyPerObject * objects
	}
	// A watcher must still outlast a change of every record.
	return max(objects+minHistory, historyPerObject*objects*fewMembers/members)
}

func (h *history) add(c change, limit int) {
	h.limit = max(h.limit, minHistory, limit)
	h.changes = append(h.changes, c)
	h.drop(len(h.changes) - h.limit)
}

func (h *history) drop(count int) {
	if count > 0 {
		h.floor = h.changes[count-1].version
		clear(h.changes[:count])
		h.changes = h.changes[count:]
	}
}

func (h *history) dropBefore(cutoff time.Time) {
	h.drop(sort.Search(len(h.changes), func(i int) bool { return !h.changes[i].at.Before(cutoff) }))
}

func (h *history) reset(floor uint64) {
	*h = history{floor: floor}
}

// lastVersion is that of the resource's latest change.
func (h *history) lastVersion() uint64 {
	if len(h.changes) == 0 {
		return h.floor
	}
	return h.changes[len(h.changes)-1].version
}

// after returns up to limit changes that follow a version, or false if some
// of them are gone.
func (h *history) after(version uint64, limit int) ([]change, bool) {
	if version < h.floor {
		return nil, false
	}
	first := sort.Search(len(h.changes), func(i int) bool { return h.changes[i].version > version })
	return slices.Clone(h.changes[first:min(first+limit, len(h.changes))]), true
}
