package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/mcdns/mcdns/pkg/records"
	"github.com/mcdns/mcdns/pkg/store"
	"github.com/mcdns/mcdns/pkg/view"
)

const writePeriod = 2 * time.Second

// writer is the state of writing checkpoints in one term.
type writer struct {
	*Keeper
	// written holds a digest of each key's content, less its time.
	written map[string][sha256.Size]byte
}

// Write keeps the checkpoints current until ctx ends.
func (k *Keeper) Write(ctx context.Context) {
	w := writer{Keeper: k, written: map[string][sha256.Size]byte{}}
	ticker := time.NewTicker(writePeriod)
	defer ticker.Stop()
	var flushed chan struct{}
	for saved := uint64(0); ; {
		if usage, changed := k.View.UsageAfter(saved); changed {
			if err := w.writeAll(ctx, usage); err == nil {
				saved = usage.Computations
			} else if ctx.Err() == nil {
				klog.ErrorS(err, "Cannot write a checkpoint")
			}
		}
		if flushed != nil {
			close(flushed)
			flushed = nil
		}
		select {
		case <-ctx.Done():
			return
		case flushed = <-k.flushes:
		case <-ticker.C:
		}
	}
}

// Flush writes what has changed since the last time, for a replica that is about to stop.
func (k *Keeper) Flush(ctx context.Context) {
	flushed := make(chan struct{})
	select {
	case k.flushes <- flushed:
		select {
		case <-flushed:
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}
}

func (w writer) writeAll(ctx context.Context, usage view.Usage) error {
	w.mu.Lock()
	revisions := maps.Clone(w.revisions)
	w.mu.Unlock()

	addresses := map[string][]string{}
	for _, input := range usage.Inputs {
		if input.Kind == records.InputHostname {
			if lookup := w.Lookups.LastGood(input.Name); len(lookup) > 0 {
				addresses[input.Name] = lookup
			}
		}
	}
	errs := []error{save(ctx, w, lookupsKey, revisions[lookupsKey], addresses, addresses)}

	members := map[string]bool{}
	for name, known := range w.Members.Checkpoints(usage.Inputs) {
		if members[name] = true; known != nil {
			checkpoint := memberCheckpoint{Checkpoint: *known, Given: givenBy(name, usage.Memories)}
			timeless := checkpoint
			timeless.AsOf = time.Time{}
			errs = append(errs, save(ctx, w, memberPrefix+name, revisions[memberPrefix+name], checkpoint, timeless))
		}
	}
	for key, revision := range revisions {
		if name, ofMember := strings.CutPrefix(key, memberPrefix); ofMember && !members[name] {
			delete(w.written, key)
			errs = append(errs, w.Store.Delete(ctx, key, revision))
		}
	}
	return errors.Join(errs...)
}

// save writes a checkpoint unless its content is what was last written.
func save[T any](ctx context.Context, w writer, key string, revision int64, checkpoint, content T) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	digest := sha256.Sum256(data)
	if w.written[key] == digest {
		return nil
	}
	// The write may land even if it fails.
	delete(w.written, key)
	value, err := pack(checkpoint)
	if err != nil {
		return err
	}
	if len(value) > store.MaxValueSize {
		return fmt.Errorf("%s takes %d bytes, over the limit of %d", key, len(value), store.MaxValueSize)
	}
	if _, err := w.Store.Put(ctx, key, value, revision); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	w.written[key] = digest
	return nil
}

func givenBy(cluster string, memories map[types.UID]records.Memory) map[types.UID]map[string]records.Given {
	byRecord := map[types.UID]map[string]records.Given{}
	for record, memory := range memories {
		for host, all := range memory {
			for _, given := range all {
				if given.Cluster != cluster {
					continue
				}
				if byRecord[record] == nil {
					byRecord[record] = map[string]records.Given{}
				}
				byRecord[record][host] = given
			}
		}
	}
	return byRecord
}
