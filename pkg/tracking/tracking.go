// Package tracking runs a background task for each key, for as long as that is wanted.
package tracking

import (
	"context"
	"sync"
)

// Tasks gives each task a state of its own, which its user must guard.
type Tasks[State any] struct {
	run     func(ctx context.Context, key string, state *State)
	running sync.WaitGroup

	mu      sync.Mutex
	states  map[string]*State
	stops   map[string]context.CancelFunc
	stopped bool
}

// New takes the task, which is to return when its context ends.
func New[State any](run func(ctx context.Context, key string, state *State)) *Tasks[State] {
	return &Tasks[State]{run: run, states: map[string]*State{}, stops: map[string]context.CancelFunc{}}
}

// Track starts or stops a key's task. One that starts again has a new state.
func (t *Tasks[State]) Track(key string, wanted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch stop, tracked := t.stops[key]; {
	case wanted && !tracked && !t.stopped:
		ctx, stop := context.WithCancel(context.Background())
		state := new(State)
		t.states[key], t.stops[key] = state, stop
		t.running.Go(func() { t.run(ctx, key, state) })
	case !wanted && tracked:
		stop()
		delete(t.states, key)
		delete(t.stops, key)
	}
}

// State returns nil for a key that is not tracked.
func (t *Tasks[State]) State(key string) *State {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.states[key]
}

// Stop ends all tasks and waits for them.
func (t *Tasks[State]) Stop() {
	t.mu.Lock()
	t.stopped = true
	for _, stop := range t.stops {
		stop()
	}
	t.mu.Unlock()
	t.running.Wait()
}
