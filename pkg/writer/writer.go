// Package writer keeps DNS providers equal to the view. It writes only the
// names that change, and never a record that it does not own.
package writer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"

	"github.com/mcdns/mcdns/pkg/provider"
	"github.com/mcdns/mcdns/pkg/store"
	"github.com/mcdns/mcdns/pkg/view"
)

// Target is one provider, and how to treat it.
type Target struct {
	// Name is unique, and stands in status, logs and metrics.
	Name     string
	Provider provider.Provider
	Filter   Filter
	OwnerID  string
	Registry Registry
	// Interval is the time between scans for drift.
	Interval time.Duration
	// Timeout bounds one write. A read of a zone gets four times as long.
	Timeout                      time.Duration
	UpsertOnly, DryRun, HandBack bool
}

// Config holds what a Writer is made from.
type Config struct {
	Targets []Target
	View    *view.View
	Store   store.Writer
	// MayWrite is asked just before each write to a provider.
	MayWrite        func() bool
	SystemNamespace string
}

// Writer runs on the active replica.
type Writer struct {
	config Config
	state  stateKeeper
	measures
	// router is set during a term.
	router atomic.Pointer[router]
}

// New returns a Writer, which needs the store's contents through Apply.
func New(config Config) *Writer {
	return &Writer{config: config, state: stateKeeper{store: config.Store}, measures: newMeasures()}
}

// Apply takes writes to the store. It is a store.Handler.
func (w *Writer) Apply(events []store.Event, _ int64) error {
	return w.state.apply(events)
}

// Run publishes for one term. Providers do not wait for each other.
func (w *Writer) Run(ctx context.Context) {
	defer w.config.View.ForgetReports()
	defer w.heldDeletions.Reset()
	storeID, err := w.state.storeID(ctx)
	for err != nil || !w.config.View.Names.Warm() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tick / 4):
		}
		if err != nil {
			klog.ErrorS(err, "Cannot give the store an id")
			storeID, err = w.state.storeID(ctx)
		}
	}

	r := newRouter(w.config.View, w.config.Targets)
	w.router.Store(r)
	defer w.router.Store(nil)
	var workers sync.WaitGroup
	for i, target := range w.config.Targets {
		limits := target.Provider.Limits()
		workers.Go(func() {
			(&worker{
				writer: w, view: w.config.View, router: r, index: i, target: target, limits: limits,
				planner: planner{owner: target.OwnerID, store: storeID, registry: target.Registry, minTTL: limits.MinTTL},
			}).run(ctx)
		})
	}
	workers.Wait()
}

// HasGap reports whether names under a domain may go to a provider that cannot
// change their type at once.
func HasGap(targets []Target, domain string) bool {
	return slices.ContainsFunc(targets, func(t Target) bool { return t.Provider.Limits().Gap && t.Filter.Touches(domain) })
}
