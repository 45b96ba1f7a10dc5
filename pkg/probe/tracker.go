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
)

const (
	maxProbes = 2000
	// firstPause hurries a probe to its first verdict, for which a start waits.
	firstPause = time.Second
)

// Tracker runs each probe once, however many records want it.
type Tracker struct {
	allowed []netip.Prefix
	changed func(...records.Input)
	// slots bounds the probes, each of which has one connection at most.
	slots   chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	probes  map[string]*tracked
	stopped bool
}

type tracked struct {
	stop   context.CancelFunc
	health records.Health
}

// NewTracker returns one that calls changed, with no lock held, after each new verdict.
func NewTracker(allowed []netip.Prefix, changed func(...records.Input)) *Tracker {
	return &Tracker{allowed: allowed, changed: changed, slots: make(chan struct{}, maxProbes), probes: map[string]*tracked{}}
}

// Health does no I/O.
func (t *Tracker) Health(key string) records.Health {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.probes[key]; p != nil {
		return p.health
	}
	return records.Health{}
}

// Track starts or stops a probe.
func (t *Tracker) Track(key string, wanted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch p := t.probes[key]; {
	case wanted && p == nil && !t.stopped:
		ctx, stop := context.WithCancel(context.Background())
		p = &tracked{stop: stop}
		t.probes[key] = p
		t.running.Go(func() { t.run(ctx, key, p) })
	case !wanted && p != nil:
		p.stop()
		delete(t.probes, key)
	}
}

// Stop ends all probes.
func (t *Tracker) Stop() {
	t.mu.Lock()
	t.stopped = true
	for _, p := range t.probes {
		p.stop()
	}
	t.mu.Unlock()
	t.running.Wait()
}

func (t *Tracker) run(ctx context.Context, key string, p *tracked) {
	report := func(health records.Health) {
		t.mu.Lock()
		changed := p.health != health
		p.health = health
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
