package writer

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/provider"
	"github.com/mcdns/mcdns/pkg/records"
)

const (
	guardWindow = 10 * time.Minute
	// Up to this many removals in the window are never held.
	guardFloor = 20
)

// guard stands between a mistake and an empty zone.
type guard struct {
	// recent are the times of the removals in the window.
	recent []time.Time
	// saved is what the store has of hold.
	hold, saved hold
	// held are the names that wait for a release, sorted.
	held []string
}

// count notes a job that has been carried out, if it took a name out of DNS unasked.
func (g *guard) count(j *job) {
	if j.isRemoval && !j.released && j.endpoints == nil {
		g.recent = append(g.recent, time.Now())
	}
}

// trips reports whether some more removals would be too many for a zone in
// which we own so many names.
func (g *guard) trips(now time.Time, removals, owned int) bool {
	g.recent = slices.DeleteFunc(g.recent, func(at time.Time) bool { return now.Sub(at) > guardWindow })
	total := len(g.recent) + removals
	return removals > 0 && total > guardFloor && 2*total > owned+len(g.recent)
}

func (w *worker) holdKey(zone provider.Zone) string {
	return w.target.Name + "/" + zone.String()
}

// guard decides which removals may be sent, and says which are held.
func (w *worker) guard(ctx context.Context) {
	var holds []records.Hold
	for _, z := range w.zones {
		g := &z.guard
		if z.contents != nil {
			w.guardZone(z)
		}
		if g.hold != g.saved && w.writer.state.setHold(ctx, w.holdKey(z.Zone), g.hold) == nil {
			g.saved = g.hold
		}
		if len(g.held) > 0 {
			holds = append(holds, records.Hold{Provider: w.target.Name, Zone: z.Name, Token: g.hold.Token, Names: g.held, TooMany: g.hold.TooMany})
		}
	}
	slices.SortFunc(holds, func(a, b records.Hold) int { return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Token, b.Token)) })
	if !reflect.DeepEqual(holds, w.holds) {
		w.announce(holds)
	}
}

func (w *worker) guardZone(z *zone) {
	g := &z.guard
	release := g.hold.Token != "" && slices.Contains(w.view.Releases(), g.hold.Token)
	var ours, inherited []string
	inDoubt, migrating := false, w.view.Doubt("")
	for name, j := range z.jobs {
		// A migration that stops must leave DNS as it found it.
		if j.isAdoption && !j.cleared {
			if j.cleared = migrating == ""; !j.cleared {
				z.conclude(name, j, problem(v1alpha1.ReasonMigrationPending, "it stays external-dns's for now, as %s", migrating))
			}
		}
		if !j.isRemoval {
			continue
		}
		j.cleared = false
		switch doubt := w.view.Doubt(name); {
		case j.endpoints != nil:
			// It has moved to another zone, and goes from here once it is there.
			j.cleared = w.router.isPublished(name)
		case doubt != "":
			inDoubt = true
			z.conclude(name, j, problem(v1alpha1.ReasonRemovalHeld, "it stays in DNS, as %s", doubt))
		case w.view.Names.Get(name) != nil:
			// It came back with the end of the doubt, and is about to be planned again.
			inDoubt = true
		case release || j.released:
			j.cleared, j.released = true, true
		case z.contents.owned[name].store != w.planner.store:
			inherited = append(inherited, name)
		default:
			ours = append(ours, name)
		}
	}
	if release {
		g.recent = nil
	}

	tooMany := len(ours) > 0 && (g.hold.TooMany || g.trips(time.Now(), len(ours), len(z.contents.owned)))
	held := inherited
	if tooMany {
		held = append(held, ours...)
	} else {
		for _, name := range ours {
			z.jobs[name].cleared = true
		}
	}
	if slices.Sort(held); !slices.Equal(held, g.held) {
		for _, name := range held {
			z.conclude(name, z.jobs[name], problem(v1alpha1.ReasonRemovalHeld,
				"its removal waits to be released: see kubectl -n %s describe domains", w.writer.config.SystemNamespace))
		}
	}
	switch g.held = held; {
	case len(held) == 0 && inDoubt && !release:
		// The hold may be for those very names.
	case len(held) == 0:
		g.hold = hold{}
	// A token releases only the kind of hold that it was shown with.
	case g.hold.Token == "" || (tooMany && !g.hold.TooMany):
		g.hold = hold{Token: newToken(), TooMany: tooMany}
	default:
		g.hold.TooMany = tooMany || (inDoubt && g.hold.TooMany)
	}
}

func (w *worker) announce(holds []records.Hold) {
	for _, h := range w.holds {
		w.writer.heldDeletions.WithLabelValues(h.Provider, h.Zone).Set(0)
	}
	for _, h := range holds {
		w.writer.heldDeletions.WithLabelValues(h.Provider, h.Zone).Add(float64(len(h.Names)))
		if !slices.ContainsFunc(w.holds, func(before records.Hold) bool { return before.Token == h.Token }) {
			klog.ErrorS(nil, "Deletions are held", "provider", h.Provider, "zone", h.Zone, "message", h.Describe(w.writer.config.SystemNamespace, "--all"))
		}
	}
	w.holds = holds
	w.view.ReportHolds(w.target.Name, holds)
}
