package view

import (
	"slices"
	"sort"
	"sync"
	"time"
)

const (
	minHistory = 4096
	// One member's flap changes every record twice.
	historyPerObject = 4
	historyAge       = 5 * time.Minute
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
	// mu is held, besides view.mu, for a change. With it alone, after can be called during a long computation.
	mu      sync.RWMutex
	changes []change
	// floor is the oldest version from which nothing is missing.
	floor uint64
	// limit does not shrink with the resource, or a mass deletion would expire watches.
	limit int
}

func (h *history) add(c change, objects int) {
	h.limit = max(h.limit, minHistory, historyPerObject*objects)
	h.mu.Lock()
	h.changes = append(h.changes, c)
	h.mu.Unlock()
	h.drop(len(h.changes) - h.limit)
}

func (h *history) drop(count int) {
	if count > 0 {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.floor = h.changes[count-1].version
		clear(h.changes[:count])
		h.changes = h.changes[count:]
	}
}

func (h *history) dropBefore(cutoff time.Time) {
	h.drop(sort.Search(len(h.changes), func(i int) bool { return !h.changes[i].at.Before(cutoff) }))
}

func (h *history) reset(floor uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changes, h.floor, h.limit = nil, floor, 0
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
	h.mu.RLock()
	defer h.mu.RUnlock()
	if version < h.floor {
		return nil, false
	}
	first := sort.Search(len(h.changes), func(i int) bool { return h.changes[i].version > version })
	return slices.Clone(h.changes[first:min(first+limit, len(h.changes))]), true
}
