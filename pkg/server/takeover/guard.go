// Package takeover keeps mcdns from answering in the place of KubeFed's CRDs
// before it has what they hold: an empty answer would empty the zone.
package takeover

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/mcdns/mcdns/pkg/hostapi"
	"github.com/mcdns/mcdns/pkg/store"
)

const (
	stateKey     = "/takeover"
	checkTimeout = 3 * time.Second
	// Until the group is ours, a migration may be waiting for the next check.
	unsettledPeriod = 2 * time.Second
	settledPeriod   = 30 * time.Second
)

// Explanation is what users are told while the guard holds.
const Explanation = "KubeFed's CRDs in the host may hold records that mcdns does not have: run mcdns migrate or, if they hold nothing of use, delete them"

// state is stored, so that it holds on every replica and while the host is down.
type state struct {
	Held bool `json:"held,omitempty"`
	// Settled is the APIService under which mcdns has had the group to itself. It
	// hides any CRD that comes later, which therefore holds nothing.
	Settled types.UID `json:"settled,omitempty"`
}

// Guard learns the state on every replica, and judges it on the active one.
type Guard struct {
	Host  hostapi.Client
	Store store.Writer
	// Doubt is told why a missing name may yet be wanted, or that there is no such reason.
	Doubt func(why string)

	mu       sync.Mutex
	state    state
	revision int64
	// crds are the names of KubeFed's CRDs, and complaint the last failure to look for them.
	crds      []string
	complaint string
}

// Apply takes writes to the store. It is a store.Handler.
func (g *Guard) Apply(events []store.Event, _ int64) error {
	for _, event := range events {
		if event.Key != stateKey {
			continue
		}
		var stored state
		if event.Deleted {
			event.Revision = 0
		} else if err := store.Decode(event.Entry, &stored); err != nil {
			return err
		}
		g.set(stored, event.Revision)
	}
	return nil
}

func (g *Guard) set(next state, revision int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.state, g.revision = next, revision; next.Held {
		g.Doubt(Explanation)
	} else {
		g.Doubt("")
	}
}

func (g *Guard) get() (state, int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state, g.revision
}

// Held reports whether KubeFed's records have yet to be migrated.
func (g *Guard) Held() bool {
	current, _ := g.get()
	return current.Held
}

// CRDs counts KubeFed's CRDs in the host, as of the last check.
func (g *Guard) CRDs() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.crds)
}

// Prepare is to be called before a term's first answer. Once the group is ours,
// a failover does not wait for the host.
func (g *Guard) Prepare(ctx context.Context) {
	if current, _ := g.get(); current.Settled == "" {
		g.check(ctx)
	}
}

// Run checks the host until ctx ends.
func (g *Guard) Run(ctx context.Context) {
	for period := unsettledPeriod; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(period):
		}
		g.check(ctx)
		period = unsettledPeriod
		if current, _ := g.get(); current.Settled != "" && g.CRDs() == 0 {
			period = settledPeriod
		}
	}
}

// check leaves the state as it is if the host cannot tell.
func (g *Guard) check(term context.Context) {
	ctx, cancel := context.WithTimeout(term, checkTimeout)
	defer cancel()
	current, revision := g.get()
	next, err := g.judge(ctx, current)
	if err == nil && next != current {
		err = g.save(ctx, next, revision)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil {
		g.complaint = ""
	} else if err.Error() != g.complaint && term.Err() == nil {
		g.complaint = err.Error()
		klog.ErrorS(err, "Cannot tell whether the host has KubeFed's CRDs")
	}
}

func (g *Guard) save(ctx context.Context, next state, revision int64) error {
	if next.Held {
		klog.ErrorS(nil, "Refusing reads of DNSEndpoints, and removing nothing from DNS", "reason", Explanation)
		// The guard holds even if the store is failing.
		g.set(next, revision)
	}
	value, err := store.Encode(next)
	if err != nil {
		return err
	}
	if revision, err = g.Store.Put(ctx, stateKey, value, revision); err == nil {
		g.set(next, revision)
	}
	return err
}

func (g *Guard) judge(ctx context.Context, current state) (state, error) {
	apiService, err := g.Host.APIService(ctx, hostapi.APIServiceName)
	if err != nil {
		return current, err
	}
	crds, err := g.Host.KubeFedCRDs(ctx)
	if err != nil {
		return current, err
	}
	aggregated := hostapi.IsAggregated(apiService)
	settled := aggregated && current.Settled == apiService.UID
	if g.note(crds, settled); settled {
		return current, nil
	}
	for _, crd := range crds {
		if g.mayHoldRecords(ctx, crd, aggregated) {
			return state{Held: true}, nil
		}
	}
	if aggregated {
		return state{Settled: apiService.UID}, nil
	}
	return state{}, nil
}

func (g *Guard) mayHoldRecords(ctx context.Context, crd *hostapi.CRD, aggregated bool) bool {
	if crd.Annotations[hostapi.MigratedAnnotation] != "" || crd.Spec.Names.Plural == "domains" {
		return false
	}
	version := hostapi.ReadableVersion(crd, aggregated)
	if version == "" {
		return true
	}
	objects, err := hostapi.List[struct{}](ctx, g.Host, hostapi.Collection(crd, version, ""), 1)
	return err != nil || len(objects) > 0
}

func (g *Guard) note(crds []*hostapi.CRD, settled bool) {
	var names []string
	for _, crd := range crds {
		names = append(names, crd.Name)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if settled && slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(g.crds, name) }) {
		klog.ErrorS(nil, "KubeFed's CRDs have come back, and can break the host's OpenAPI: delete them, and whatever installs them", "crds", names)
	}
	g.crds = names
}
