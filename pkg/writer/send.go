package writer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/klog/v2"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/provider"
	"github.com/mcdns/mcdns/pkg/records"
)

// send sends one batch of a priority, and reports whether there was one.
func (w *worker) send(ctx context.Context, zones []*zone, p priority) bool {
	for _, z := range zones {
		batch := z.nextBatch(p, w.target.Provider.Limits().Batch)
		if len(batch) > 0 && w.writer.config.MayWrite() {
			fresh := z.justScanned
			z.justScanned = false
			w.sendBatch(ctx, z, batch, fresh)
			return true
		}
	}
	return false
}

// sendBatch halves a refused batch until the bad names stand alone, and reports
// whether more may be sent. fresh says that the plans rest on a scan just made.
func (w *worker) sendBatch(ctx context.Context, z *zone, batch []*job, fresh bool) bool {
	err := w.apply(ctx, z, batch)
	switch conflict := errors.Is(err, provider.ErrConflict); {
	case err == nil:
		if z.failure = (records.Problem{}); batch[0].failures > 0 {
			z.retry = backoff{}
		}
		for _, j := range batch {
			w.succeeded(z, j)
		}
		return true
	case conflict && !fresh:
		z.forget(batch)
		return false
	case (conflict || errors.Is(err, provider.ErrRefused)) && len(batch) > 1:
		half := len(batch) / 2
		return w.sendBatch(ctx, z, batch[:half], fresh) && w.sendBatch(ctx, z, batch[half:], fresh)
	case conflict || errors.Is(err, provider.ErrRefused):
		j := batch[0]
		klog.ErrorS(err, "A DNS provider refused a name", "provider", w.target.Name, "name", j.change.Name)
		w.writer.errors.WithLabelValues(w.target.Name, writeRequest).Inc()
		j.priority = refused
		j.retry.fail(maxNameBackoff)
		w.conclude(j.change.Name, j, w.providerError(err))
		return true
	}

	z.failure = w.failed(ctx, &z.retry, writeRequest, z.Name, err)
	for name, j := range z.jobs {
		if j.cleared || !j.isRemoval {
			w.conclude(name, j, z.failure)
		}
	}
	z.pausedUntil = time.Now().Add(min(z.retry.wait, maxPause))
	if throttled := (*provider.Throttled)(nil); !errors.As(err, &throttled) {
		for _, j := range batch {
			j.failures++
		}
		z.forget(batch)
	}
	return false
}

// forget drops the copy of a zone that a batch has put in doubt.
func (z *zone) forget(batch []*job) {
	z.contents = nil
	for _, j := range batch {
		z.dirty[j.change.Name] = true
	}
}

func (w *worker) apply(ctx context.Context, z *zone, batch []*job) error {
	if w.target.DryRun {
		return nil
	}
	if !w.writer.config.MayWrite() {
		return errors.New("this replica is no longer the active one")
	}
	changes := make([]provider.Change, len(batch))
	for i, j := range batch {
		changes[i] = j.change
	}
	ctx, cancel := context.WithTimeout(ctx, w.target.Timeout)
	defer cancel()
	return w.target.Provider.Apply(ctx, z.Zone, changes)
}

func (w *worker) succeeded(z *zone, j *job) {
	name := j.change.Name
	delete(z.jobs, name)
	message, outcome := "Changed DNS", j.problem
	if w.target.DryRun {
		message, outcome = "Would change DNS", problem(v1alpha1.ReasonDryRun, "it differs at provider %s, and --dry-run writes nothing", w.target.Name)
		if j.isRemoval {
			outcome = records.Problem{}
		}
	} else {
		z.contents.apply(j.change)
		z.guard.count(j)
		// A held removal waited for a person.
		if at, changed := z.changedAt[name]; changed && !j.released {
			w.writer.latency.WithLabelValues(w.target.Name).Observe(time.Since(at).Seconds())
		}
	}
	delete(z.changedAt, name)
	klog.InfoS(message, "provider", w.target.Name, "name", name, "delete", describe(name, j.change.Delete), "add", describe(name, j.change.Add))
	w.conclude(name, j, outcome)
}

// describe leaves out text, which may be a token that proves control of a domain.
func describe(name string, sets []provider.RecordSet) (described []string) {
	for _, set := range sets {
		switch {
		case set.Name != name:
			described = append(described, "marker")
		case set.Type == "TXT":
			described = append(described, set.Type)
		default:
			described = append(described, fmt.Sprint(set.TTL, " ", set.Type, " ", set.Values))
		}
	}
	return described
}
