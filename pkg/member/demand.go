package member

import (
	"context"
	"sync"
)

// demand says whether something is wanted, to all that provide it.
type demand struct {
	mu      sync.Mutex
	wanted  bool
	flipped chan struct{}
}

func newDemand() *demand {
	return &demand{flipped: make(chan struct{})}
}

func (d *demand) set(wanted bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.wanted != wanted {
		close(d.flipped)
		d.wanted, d.flipped = wanted, make(chan struct{})
	}
}

func (d *demand) get() (wanted bool, flipped <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.wanted, d.flipped
}

// whileWanted runs provide during each stretch of demand, and release before
// each stretch without, until ctx ends.
func (d *demand) whileWanted(ctx context.Context, provide func(context.Context), release func()) {
	for ctx.Err() == nil {
		wanted, flipped := d.get()
		stretch, end := context.WithCancel(ctx)
		var providing sync.WaitGroup
		if wanted {
			providing.Go(func() { provide(stretch) })
		} else {
			release()
		}
		select {
		case <-flipped:
		case <-ctx.Done():
		}
		end()
		providing.Wait()
	}
}
