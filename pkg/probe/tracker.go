// Package probe checks addresses in the background, for as long as a record asks.
package probe

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mcdns/mcdns/pkg/records"
	"github.com/mcdns/mcdns/pkg/tracking"
)

const (
	maxProbes = 2000
	// firstPause hurries a probe to its first verdict, for which a start waits.
	firstPause = time.Second
)

// Tracker runs each probe once, however many records want it.
type Tracker struct {
	*tracking.Tasks[records.Health]
	allowed []netip.Prefix
	changed func(...records.Input)
	// slots bounds the probes, each of which has one connection at most.
	slots chan struct{}
	// mu guards the tasks' states.
	mu sync.Mutex
}

// NewTracker returns one that calls changed, with no lock held, after each new verdict.
func NewTracker(allowed []netip.Prefix, changed func(...records.Input)) *Tracker {
	t := &Tracker{allowed: allowed, changed: changed, slots: make(chan struct{}, maxProbes)}
	t.Tasks = tracking.New(t.run)
	return t
}

// Health does no I/O.
func (t *Tracker) Health(key string) records.Health {
	t.mu.Lock()
	defer t.mu.Unlock()
	if health := t.State(key); health != nil {
		return *health
	}
	return records.Health{}
}

func (t *Tracker) run(ctx context.Context, key string, state *records.Health) {
	report := func(health records.Health) {
		t.mu.Lock()
		changed := *state != health
		*state = health
		t.mu.Unlock()
		if changed {
			t.changed(records.Input{Kind: records.InputProbe, Name: key})
		}
	}
	probe, _ := records.ProbeOf(key)
	if refusal := Refusal(probe.Address.Addr(), t.allowed); refusal != "" {
		report(records.Health{Refusal: refusal})
		return
	}
	select {
	case t.slots <- struct{}{}:
	default:
		report(records.Health{Refusal: fmt.Sprintf("the limit of %d probes is reached", cap(t.slots))})
		select {
		case t.slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
	}
	defer func() { <-t.slots }()
	for v := (verdict{}); ; {
		started, pause := time.Now(), probe.Interval
		failure := check(ctx, probe)
		if ctx.Err() != nil {
			return
		}
		if v.take(probe, failure); v.Health == (records.Health{}) {
			pause = min(pause, firstPause)
		} else {
			report(v.Health)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 0.1) - time.Since(started)):
		}
	}
}

// verdict changes only after enough checks in a row say otherwise.
type verdict struct {
	records.Health
	against int32
}

func (v *verdict) take(p records.Probe, failure string) {
	isDown, needed := v.Failure != "", p.Failures
	if isDown {
		needed = p.Successes
	}
	if v.against++; isDown == (failure != "") || v.against >= needed {
		v.Health, v.against = records.Health{Up: failure == "", Failure: failure}, 0
	}
}
