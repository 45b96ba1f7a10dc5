package member

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/mcdns/mcdns/pkg/records"
)

// health is how the ping and the streams of one member are faring.
type health struct {
	clock   clock.PassiveClock
	changed func()

	mu sync.Mutex
	// lastContact starts as the time at which the member became known.
	lastContact time.Time
	pingProblem records.Problem
	broken      map[string]breakage
	contactBack chan struct{}
}

type breakage struct {
	since   time.Time
	problem records.Problem
}

// report is a member's health at one moment.
type report struct {
	lastContact time.Time
	// brokenSince is when the longest-broken stream broke, or zero if none has.
	brokenSince time.Time
	// problem is zero if the ping and all streams work.
	problem records.Problem
}

func newHealth(c clock.PassiveClock, changed func()) *health {
	return &health{clock: c, changed: changed, lastContact: c.Now(), broken: map[string]breakage{}, contactBack: make(chan struct{})}
}

func (h *health) pinged(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.pingProblem = diagnose("", err)
		return
	}
	h.lastContact = h.clock.Now()
	if h.pingProblem != (records.Problem{}) {
		h.pingProblem = records.Problem{}
		close(h.contactBack)
		h.contactBack = make(chan struct{})
		h.changed()
	}
}

// reconnected is closed when a ping works after one that failed, so that the
// streams need not sit out their back-off.
func (h *health) reconnected() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.contactBack
}

func (h *health) streamBroke(resource string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, already := h.broken[resource]
	if !already {
		b.since = h.clock.Now()
	}
	b.problem = diagnose(resource, err)
	h.broken[resource] = b
	h.changed()
}

func (h *health) streamWorks(resource string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, was := h.broken[resource]; was {
		delete(h.broken, resource)
		h.changed()
	}
}

func (h *health) report() report {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := report{lastContact: h.lastContact, problem: h.pingProblem}
	for _, resource := range slices.Sorted(maps.Keys(h.broken)) {
		b := h.broken[resource]
		if r.brokenSince.IsZero() || b.since.Before(r.brokenSince) {
			r.brokenSince = b.since
		}
		if r.problem == (records.Problem{}) {
			r.problem = b.problem
		}
	}
	return r
}
