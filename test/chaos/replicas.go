package chaos

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcdns/mcdns/test/fleet"
)

// Replica is a server that the balancer leaves out while it is known to be down.
type Replica struct {
	*fleet.Server
	down atomic.Bool
}

// balancer picks a replica at random for each request, as a Service may.
type balancer struct {
	replicas []*Replica
	next     http.RoundTripper
}

func (b balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	for _, i := range rand.Perm(len(b.replicas)) {
		if !b.replicas[i].down.Load() {
			request = request.Clone(request.Context())
			request.URL.Host = fleet.Loopback(b.replicas[i].Port)
			return b.next.RoundTrip(request)
		}
	}
	return nil, errors.New("every replica is down")
}

var elected = regexp.MustCompile(`"Became the active replica" epoch=(\d+)`)

// Active returns the replica that has won the highest epoch, or nil.
func (w *World) Active() (active *Replica) {
	highest := 0
	for _, r := range w.Replicas {
		for _, match := range elected.FindAllStringSubmatch(r.Log(), -1) {
			if epoch, _ := strconv.Atoi(match[1]); epoch > highest {
				active, highest = r, epoch
			}
		}
	}
	return active
}

// Kill is kill -9. Like Stop and Pause, it returns what brings the replica back.
func (w *World) Kill(r *Replica) (revive func()) {
	r.Kill()
	r.down.Store(true)
	return func() {
		require.NoError(w.t, r.Restart())
		require.NoError(w.t, r.AwaitReady(w.t.Context()))
		r.down.Store(false)
	}
}

// Stop is a clean stop.
func (w *World) Stop(r *Replica) (revive func()) {
	r.down.Store(true)
	r.Signal(syscall.SIGTERM)
	return func() {
		require.NoError(w.t, r.AwaitExit(w.t.Context()))
		w.Kill(r)()
	}
}

// Pause freezes a replica. Requests still go to it, and are there when it wakes.
func (w *World) Pause(r *Replica) (revive func()) {
	r.Signal(syscall.SIGSTOP)
	return func() { r.Signal(syscall.SIGCONT) }
}

// AwaitSuccessor waits until another replica is active, and answers.
func (w *World) AwaitSuccessor(former *Replica) {
	w.t.Helper()
	require.EventuallyWithT(w.t, func(t *assert.CollectT) {
		active := w.Active()
		require.NotSame(t, former, active)
		assert.NoError(t, newClient(active.Config(fleet.Admin)).RESTClient().Get().Resource("memberclusters").MaxRetries(0).Do(w.t.Context()).Error())
	}, Patience, 50*time.Millisecond)
}
