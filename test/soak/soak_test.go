//go:build soak

// Package soak runs faults at random, at the default timings.
package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/chaos"
	"github.com/mcdns/mcdns/test/fleet"
)

var (
	duration = flag.Duration("duration", 15*time.Minute, "How long to run faults at random.")
	seed     = flag.Uint64("seed", 1, "Seed of the order of faults.")
	rig      *fleet.Fleet
)

func TestMain(m *testing.M) {
	os.Exit(fleet.RunTests(m.Run, fleet.Options{Members: []string{"c0", "c1", "c2"}}, func(ctx context.Context, f *fleet.Fleet) error {
		rig = f
		for _, cluster := range append(f.Members, f.Host) {
			if err := cluster.CreateNamespace(ctx, "soak"); err != nil {
				return err
			}
		}
		return nil
	}))
}

func TestSoak(t *testing.T) {
	w := chaos.Start(t, rig, chaos.Options{Namespace: "soak", Host: rig.Host, Members: rig.Members, Replicas: 3, Args: []string{"--store=kube"}})
	reportTimes(t, w)

	// One replica is only ever paused, so that a leak would add up in it.
	survivor := w.Active()
	random := rand.New(rand.NewPCG(*seed, 0))
	var goroutines, heap []float64
	for end := time.Now().Add(*duration); time.Now().Before(end) && !t.Failed(); {
		member, faults := random.IntN(len(w.Proxies)), fleet.Faults()
		fault, length := faults[random.IntN(len(faults))], time.Duration(2+random.IntN(40))*time.Second
		require.NoError(t, w.Proxies[member].Inject(fault))

		victim := []*chaos.Replica{w.Active(), w.Replicas[random.IntN(len(w.Replicas))]}[random.IntN(2)]
		harm := []string{"left alone", "paused", "killed", "stopped"}[random.IntN(4)]
		if victim == survivor && harm != "left alone" {
			harm = "paused"
		}
		t.Logf("for %s, member %d is %s and %s is %s", length, member, fault, victim.Name, harm)
		revive := func() {}
		if inflict := map[string]func(*chaos.Replica) func(){"paused": w.Pause, "killed": w.Kill, "stopped": w.Stop}[harm]; inflict != nil {
			revive = inflict(victim)
		}
		<-time.After(length)
		revive()
		require.NoError(t, w.Proxies[member].Inject(fleet.NoFault))
		w.AwaitWrites()
		w.AwaitServing(len(w.Members))
		goroutines, heap = append(goroutines, metric(t, survivor, "go_goroutines")), append(heap, metric(t, survivor, "go_memstats_next_gc_bytes")/2/(1<<20))
	}
	t.Logf("%d writes were acknowledged", w.Finish())
	assertLevel(t, "goroutines", goroutines)
	assertLevel(t, "live heap in MiB", heap)
}

func reportTimes(t *testing.T, w *chaos.World) {
	report := func(what string, since time.Time, target time.Duration) {
		took := time.Since(since)
		t.Logf("%s after %s (target %s)", what, took.Round(10*time.Millisecond), target)
		assert.Less(t, took, target, what)
	}
	start := time.Now()
	require.NoError(t, w.Proxies[0].Inject(fleet.BlackHole))
	require.Eventually(t, func() bool {
		member, err := w.API.MemberClusters().Get(t.Context(), w.Proxies[0].Name, metav1.GetOptions{})
		return err == nil && member.Status.State == v1alpha1.MemberStale
	}, chaos.Patience, 50*time.Millisecond)
	report("a silent member is Stale", start, 8*time.Second)
	w.AwaitServing(len(w.Members) - 1)
	report("it is withdrawn", start, 35*time.Second)
	require.NoError(t, w.Proxies[0].Inject(fleet.NoFault))
	w.AwaitServing(len(w.Members))

	handOver := func(what string, harm func(*chaos.Replica) func(), target time.Duration) {
		former, start := w.Active(), time.Now()
		revive := harm(former)
		w.AwaitSuccessor(former)
		report(what, start, target)
		revive()
	}
	handOver("after a kill, another replica answers", w.Kill, 20*time.Second)
	handOver("after a clean stop, another replica answers", w.Stop, 2*time.Second)
}

func metric(t *testing.T, replica *chaos.Replica, name string) float64 {
	body, err := kubernetes.NewForConfigOrDie(replica.Config(fleet.Admin)).Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(body)
	require.NotNil(t, match, name)
	value, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(t, err)
	return value
}

// assertLevel compares the last third of a run with the second. The first fills
// the watch history.
func assertLevel(t *testing.T, what string, samples []float64) {
	third := len(samples) / 3
	if third < 3 {
		t.Logf("%s: the run was too short to judge", what)
		return
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	first, second, last := median(samples[:third]), median(samples[third:2*third]), median(samples[2*third:])
	t.Logf("%s, median of each third: %.0f, %.0f, %.0f", what, first, second, last)
	assert.Less(t, last, 1.3*max(first, second), what)
}
