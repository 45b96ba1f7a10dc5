// Package lookup keeps the addresses of load balancers' hostnames current, in
// the background.
package lookup

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/mcdns/mcdns/pkg/records"
)

const (
	minRefresh = time.Second
	maxRefresh = 5 * time.Minute
	// A new load balancer's name often appears within seconds.
	emptyRefresh = 5 * time.Second
	maxRetryWait = 8 * time.Second
)

// Tracker looks up each tracked hostname again as its TTL runs out.
type Tracker struct {
	client  *client
	changed func(...records.Input)

	mu    sync.Mutex
	names map[string]*tracked
	// recalled are answers from before a restart, for names whose lookups fail from the start.
	recalled map[string][]string
	stopped  bool
	running  sync.WaitGroup
}

type tracked struct {
	stop   context.CancelFunc
	lookup records.Lookup
}

// NewTracker asks server (HOST:PORT), or the system's resolvers if that is
// empty. It calls changed when a hostname's lookup has changed.
func NewTracker(server string, changed func(...records.Input)) *Tracker {
	return &Tracker{client: newClient(server), changed: changed, names: map[string]*tracked{}}
}

// Lookup returns what is known of a hostname, without waiting.
func (t *Tracker) Lookup(hostname string) records.Lookup {
	t.mu.Lock()
	defer t.mu.Unlock()
	if name := t.names[hostname]; name != nil {
		return name.lookup
	}
	return records.Lookup{}
}

// LastGood returns a hostname's addresses, or the recalled ones until it has any answer.
func (t *Tracker) LastGood(hostname string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if name := t.names[hostname]; name != nil && name.lookup.Answered {
		return name.lookup.Addresses
	}
	return t.recalled[hostname]
}

// Track starts or stops looking up a hostname.
func (t *Tracker) Track(hostname string, wanted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := t.names[hostname]
	switch {
	case wanted && name == nil && !t.stopped:
		ctx, stop := context.WithCancel(context.Background())
		name = &tracked{stop: stop}
		t.names[hostname] = name
		t.running.Go(func() { t.follow(ctx, hostname, name) })
	case !wanted && name != nil:
		name.stop()
		delete(t.names, hostname)
	}
}

// Recall sets the last good answers of an earlier run or another replica.
func (t *Tracker) Recall(addresses map[string][]string) {
	var changed []records.Input
	t.mu.Lock()
	t.recalled = addresses
	for hostname, name := range t.names {
		if lookup := &name.lookup; lookup.Failure != "" && !lookup.Answered && len(addresses[hostname]) > 0 {
			lookup.Answered, lookup.Addresses = true, addresses[hostname]
			changed = append(changed, records.Input{Kind: records.InputHostname, Name: hostname})
		}
	}
	t.mu.Unlock()
	t.changed(changed...)
}

// Stop ends all lookups and waits for them.
func (t *Tracker) Stop() {
	t.mu.Lock()
	t.stopped = true
	for _, name := range t.names {
		name.stop()
	}
	t.mu.Unlock()
	t.running.Wait()
}

func (t *Tracker) follow(ctx context.Context, hostname string, name *tracked) {
	retryWait := minRefresh
	for {
		var v4, v6 answer
		var queries sync.WaitGroup
		queries.Go(func() { v6 = t.client.resolve(ctx, hostname, dns.TypeAAAA) })
		v4 = t.client.resolve(ctx, hostname, dns.TypeA)
		queries.Wait()
		if ctx.Err() != nil {
			return
		}

		t.mu.Lock()
		previous := name.lookup
		lastGood := previous
		if !previous.Answered {
			lastGood.Addresses = t.recalled[hostname]
		}
		lookup := merge(lastGood, v4, v6)
		name.lookup = lookup
		t.mu.Unlock()
		if !reflect.DeepEqual(previous, lookup) {
			t.changed(records.Input{Kind: records.InputHostname, Name: hostname})
		}

		wait := refreshAfter(v4, v6)
		if lookup.Failure != "" {
			wait, retryWait = min(wait, retryWait), min(2*retryWait, maxRetryWait)
		} else {
			retryWait = minRefresh
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// merge keeps the last good addresses of a family whose query failed.
func merge(previous records.Lookup, v4, v6 answer) records.Lookup {
	lookup := records.Lookup{Addresses: slices.Concat(v4.addresses, v6.addresses)}
	for _, address := range previous.Addresses {
		if isIPv6 := strings.Contains(address, ":"); (isIPv6 && v6.failure != "") || (!isIPv6 && v4.failure != "") {
			lookup.Addresses = append(lookup.Addresses, address)
		}
	}
	slices.Sort(lookup.Addresses)
	lookup.Addresses = slices.Compact(lookup.Addresses)
	switch {
	case v4.failure != "":
		lookup.Failure = v4.failure
	case v6.failure != "":
		lookup.Failure = "AAAA: " + v6.failure
	}
	lookup.Answered = lookup.Failure == "" || len(lookup.Addresses) > 0 || (previous.Answered && len(previous.Addresses) == 0)
	return lookup
}

func refreshAfter(answers ...answer) time.Duration {
	wait, found := maxRefresh, false
	for _, a := range answers {
		if len(a.addresses) > 0 {
			wait, found = min(wait, a.ttl), true
		}
	}
	if !found {
		return emptyRefresh
	}
	return max(wait, minRefresh)
}
