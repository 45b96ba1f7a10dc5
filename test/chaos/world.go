// Package chaos keeps replicas under writes and member churn, and checks what
// must hold whatever fails meanwhile.
package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	typed "github.com/mcdns/mcdns/pkg/generated/clientset/versioned/typed/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/fleet"
)

const (
	registerCount = 2
	writerCount   = 3
	loadPeriod    = 100 * time.Millisecond
)

// Options says what a World is made of.
type Options struct {
	// Namespace exists in the host and the members, and is unique in the fleet.
	Namespace string
	Host      *fleet.Cluster
	Members   []*fleet.Cluster
	Replicas  int
	// Args choose the store and the timings.
	Args []string
}

// World is replicas, and members behind proxies. Member N serves the records
// "all" and "only-N" at 192.0.2.N throughout, and "churn" on and off.
type World struct {
	Options
	Replicas []*Replica
	Proxies  []*fleet.Proxy
	// API spreads its requests over the replicas.
	API typed.MulticlusterdnsV1alpha1Interface

	t         testing.TB
	observer  *Observer
	registers *registers
	stopLoad  context.CancelFunc
	load      sync.WaitGroup
}

func newClient(config *rest.Config) typed.MulticlusterdnsV1alpha1Interface {
	return typed.NewForConfigOrDie(config)
}

// Start starts a World and its load. It ends with the test.
func Start(t testing.TB, f *fleet.Fleet, options Options) *World {
	w := &World{Options: options, t: t}
	var members []fleet.Endpoint
	for i, cluster := range options.Members {
		proxy, err := f.StartProxy(cluster.Name, cluster.Endpoint)
		require.NoError(t, err)
		t.Cleanup(proxy.Close)
		w.Proxies, members = append(w.Proxies, proxy), append(members, proxy.Endpoint)
		for _, service := range []string{"all", fmt.Sprint("only-", i), "churn"} {
			require.NoError(t, cluster.SetService(t.Context(), w.Namespace, service, true, address(i)))
		}
	}
	for i := range options.Replicas {
		server, err := f.StartServer(t.Context(), fleet.ServerOptions{
			Name: fmt.Sprintf("%s-%d", w.Namespace, i), Host: &options.Host.Endpoint, Members: members,
			Args: append([]string{"--federation-name=fed", "--zone-name=example.com", "--advertise-address=127.0.0.1"}, options.Args...),
		})
		require.NoError(t, err)
		t.Cleanup(func() {
			if server.Kill(); t.Failed() {
				t.Logf("log of %s:\n%s", server.Name, server.LogTail())
			}
		})
		w.Replicas = append(w.Replicas, &Replica{Server: server})
	}
	config := w.Replicas[0].Config(fleet.Admin)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return balancer{replicas: w.Replicas, next: next} })
	w.API = newClient(config)
	w.createRecords()
	w.observer = Observe(t, w.API.DNSEndpoints(w.Namespace), w.rule)
	w.startLoad()
	return w
}

func address(member int) string {
	return fmt.Sprint("192.0.2.", member)
}

func (w *World) record(name, service string) *v1alpha1.ServiceDNSRecord {
	return &v1alpha1.ServiceDNSRecord{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ServiceDNSRecordSpec{DomainRef: "fed", ServiceName: service}}
}

func (w *World) createRecords() {
	wanted := []*v1alpha1.ServiceDNSRecord{w.record("all", ""), w.record("churn", "")}
	for i := range w.Members {
		wanted = append(wanted, w.record(fmt.Sprint("only-", i), ""))
	}
	for i := range registerCount {
		// Their status changes all the time.
		wanted = append(wanted, w.record(fmt.Sprint("register-", i), "churn"))
	}
	for _, record := range wanted {
		_, err := w.API.ServiceDNSRecords(w.Namespace).Create(w.t.Context(), record, metav1.CreateOptions{})
		require.NoError(w.t, err)
	}
	w.AwaitServing(len(w.Members))
}

// AwaitServing waits until the record "all" has so many addresses.
func (w *World) AwaitServing(count int) {
	w.t.Helper()
	require.EventuallyWithT(w.t, func(t *assert.CollectT) {
		endpoint, err := w.API.DNSEndpoints(w.Namespace).Get(w.t.Context(), "service-all", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Len(t, Addresses(endpoint), count)
	}, Patience, loadPeriod)
}

func (w *World) rule(endpoint *v1alpha1.DNSEndpoint) string {
	addresses := Addresses(endpoint)
	if member, found := strings.CutPrefix(endpoint.Name, "service-only-"); found && !slices.Equal(addresses, []string{"192.0.2." + member}) {
		return fmt.Sprintf("%s lost its last address: %v", endpoint.Name, endpoint.Status.Conditions)
	}
	if endpoint.Name == "service-all" && len(addresses) == 0 {
		return fmt.Sprintf("service-all is empty: %v", endpoint.Status.Conditions)
	}
	return ""
}

func (w *World) startLoad() {
	w.registers = &registers{client: w.API.RESTClient(), namespace: w.Namespace, started: time.Now()}
	var ctx context.Context
	ctx, w.stopLoad = context.WithCancel(w.t.Context())
	w.t.Cleanup(w.load.Wait)
	repeat := func(period time.Duration, step func()) {
		w.load.Go(func() {
			for ctx.Err() == nil {
				step()
				select {
				case <-ctx.Done():
				case <-time.After(period):
				}
			}
		})
	}
	for range writerCount {
		repeat(loadPeriod, func() {
			if record, err := w.registers.read(ctx, fmt.Sprint("register-", rand.N(registerCount))); err == nil {
				w.registers.swap(ctx, record)
			}
		})
	}
	// These may fail: what counts is what the observer sees.
	repeat(2*loadPeriod, func() { _ = w.Members[rand.N(len(w.Members))].SetReady(ctx, w.Namespace, "churn", rand.N(2) == 0) })
	repeat(5*loadPeriod, func() {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		record := w.record(fmt.Sprint("transient-", rand.N(5)), "all")
		record.Labels = map[string]string{Transient: ""}
		if _, err := w.API.ServiceDNSRecords(w.Namespace).Create(ctx, record, metav1.CreateOptions{}); err != nil {
			_ = w.API.ServiceDNSRecords(w.Namespace).Delete(ctx, record.Name, metav1.DeleteOptions{})
		}
	})
}

// AwaitWrites waits until some more writes have been acknowledged.
func (w *World) AwaitWrites() {
	w.t.Helper()
	before := w.registers.acknowledged.Load()
	require.Eventually(w.t, func() bool { return w.registers.acknowledged.Load() >= before+5 }, Patience, loadPeriod)
}

// Finish stops the load, once all faults have ended, and checks the outcome. It
// returns the number of acknowledged writes.
func (w *World) Finish() int64 {
	w.t.Helper()
	w.stopLoad()
	w.load.Wait()
	w.AwaitServing(len(w.Members))
	for i := range registerCount {
		require.EventuallyWithT(w.t, func(t *assert.CollectT) {
			_, err := w.registers.read(w.t.Context(), fmt.Sprint("register-", i))
			assert.NoError(t, err)
		}, Patience, loadPeriod)
	}
	assert.True(w.t, w.registers.linearizable(), "the history of reads and writes is not linearizable")
	w.observer.AwaitEqualToList()
	return w.registers.acknowledged.Load()
}
