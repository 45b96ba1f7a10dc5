package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/klog/v2"
)

const (
	listTimeout  = time.Minute
	minRetryWait = 100 * time.Millisecond
	maxRetryWait = 2 * time.Second
)

// Handler takes the writes that bring its copy of a store up to a revision.
// Its first call holds the whole store, even if that is empty.
type Handler func(events []Event, revision int64) error

// Follow keeps handlers up to date until ctx ends or one of them fails. When
// the watch breaks it lists again and hands over the difference, so no key
// that stays in the store ever seems to go.
func Follow(ctx context.Context, reader Reader, handlers ...Handler) error {
	f := follower{reader: reader, handlers: handlers, revisions: map[string]int64{}}
	wait := minRetryWait
	for {
		started := time.Now()
		err := f.listAndWatch(ctx)
		if f.handlerErr != nil || ctx.Err() != nil {
			return f.handlerErr
		}
		klog.FromContext(ctx).Error(err, "Lost track of the store, reading it again")
		if time.Since(started) > maxRetryWait {
			wait = minRetryWait
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
			wait = min(2*wait, maxRetryWait)
		}
	}
}

type follower struct {
	reader     Reader
	handlers   []Handler
	revisions  map[string]int64
	handlerErr error
}

func (f *follower) listAndWatch(ctx context.Context) error {
	listCtx, cancel := context.WithTimeout(ctx, listTimeout)
	entries, revision, err := f.reader.List(listCtx)
	cancel()
	if err != nil {
		return err
	}
	if err := f.handle(f.difference(entries, revision), revision); err != nil {
		return err
	}
	return f.reader.Watch(ctx, revision, func(events []Event) error {
		return f.handle(events, events[len(events)-1].Revision)
	})
}

func (f *follower) difference(entries []Entry, revision int64) []Event {
	var events []Event
	present := make(map[string]bool, len(entries))
	for _, entry := range entries {
		present[entry.Key] = true
		if f.revisions[entry.Key] != entry.Revision {
			events = append(events, Event{Entry: entry})
		}
	}
	for key := range f.revisions {
		if !present[key] {
			events = append(events, Event{Entry: Entry{Key: key, Revision: revision}, Deleted: true})
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(a.Revision, b.Revision) })
	return events
}

func (f *follower) handle(events []Event, revision int64) error {
	for _, event := range events {
		if event.Deleted {
			delete(f.revisions, event.Key)
		} else {
			f.revisions[event.Key] = event.Revision
		}
	}
	for _, handler := range f.handlers {
		if f.handlerErr = handler(events, revision); f.handlerErr != nil {
			return f.handlerErr
		}
	}
	return nil
}
