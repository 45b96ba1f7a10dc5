package view

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/dnsname"
	"github.com/mcdns/mcdns/pkg/records"
)

// Names is what DNS should hold, by name. It has a lock of its own, so that
// queries do not wait for computations.
type Names struct {
	mu sync.RWMutex
	// Content is guarded by mu, and written with View.mu held too.
	content Content
	feeds   map[*Feed]struct{}
}

// Content is the state of Names, valid inside Read.
type Content struct {
	// Warm is false until the view may be answered from.
	Warm bool
	// Serial grows with each change.
	Serial uint32
	// Domains maps each domain in effect to its name server, which may be empty.
	Domains map[string]string

	names map[string]ownedName
	// population counts the names at or under each name.
	population map[string]int
}

type ownedName struct {
	owner     *item
	endpoints []v1alpha1.Endpoint
}

// Get returns a name's endpoints, sorted by type. Callers do not modify them.
func (c *Content) Get(name string) []v1alpha1.Endpoint { return c.names[name].endpoints }

// Exists reports whether a name, or any name under it, has endpoints.
func (c *Content) Exists(name string) bool { return c.population[name] > 0 }

func newNames() *Names {
	return &Names{content: Content{names: map[string]ownedName{}, population: map[string]int{}}, feeds: map[*Feed]struct{}{}}
}

// Read shows one consistent state. read must not call the view.
func (n *Names) Read(read func(*Content)) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	read(&n.content)
}

// Get returns one name's endpoints.
func (n *Names) Get(name string) (endpoints []v1alpha1.Endpoint) {
	n.Read(func(c *Content) { endpoints = c.Get(name) })
	return endpoints
}

// All returns the names that have endpoints.
func (n *Names) All() (names []string) {
	n.Read(func(c *Content) { names = slices.Collect(maps.Keys(c.names)) })
	return names
}

// Warm reports whether the names are complete enough to act on.
func (n *Names) Warm() (warm bool) {
	n.Read(func(c *Content) { warm = c.Warm })
	return warm
}

// Feed collects the names that change. A slow reader costs one entry a name.
type Feed struct {
	names *Names
	// Ready has a value when there may be something to take.
	Ready   chan struct{}
	changed map[string]time.Time
}

// Follow starts a Feed, which is to be closed.
func (n *Names) Follow() *Feed {
	n.mu.Lock()
	defer n.mu.Unlock()
	f := &Feed{names: n, Ready: make(chan struct{}, 1), changed: map[string]time.Time{}}
	n.feeds[f] = struct{}{}
	return f
}

// Take returns the names that changed since the last call, and when each first did.
func (f *Feed) Take() map[string]time.Time {
	f.names.mu.Lock()
	defer f.names.mu.Unlock()
	changed := f.changed
	if len(changed) == 0 {
		return nil
	}
	f.changed = map[string]time.Time{}
	return changed
}

// Close ends the Feed.
func (f *Feed) Close() {
	f.names.mu.Lock()
	defer f.names.mu.Unlock()
	delete(f.names.feeds, f)
}

// setEndpoints stages what an item now has for its names.
func (v *View) setEndpoints(it *item, endpoints []v1alpha1.Endpoint) {
	current := func(name string) ownedName {
		if staged, found := v.staged[name]; found {
			return staged
		}
		return v.Names.content.names[name]
	}
	for _, e := range it.endpoints {
		if records.Named(endpoints, e.DNSName) == nil && current(e.DNSName).owner == it {
			v.staged[e.DNSName] = ownedName{}
		}
	}
	for _, e := range endpoints {
		named := records.Named(endpoints, e.DNSName)
		if now := current(e.DNSName); now.owner != it || !reflect.DeepEqual(now.endpoints, named) {
			v.staged[e.DNSName] = ownedName{owner: it, endpoints: named}
		}
	}
	it.endpoints = endpoints
}

func (v *View) commitNames() {
	n, c := v.Names, &v.Names.content
	if len(v.staged) == 0 && !v.domainsDirty && c.Warm == v.warm {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	c.Warm, c.Serial = v.warm, max(c.Serial+1, uint32(v.world.Now.Unix())) //nolint:gosec // Serials wrap by design.
	if v.domainsDirty {
		c.Domains, v.domainsDirty = v.domainsInEffect(), false
	}
	for name, staged := range v.staged {
		c.set(name, staged)
		for f := range n.feeds {
			if _, waiting := f.changed[name]; !waiting {
				f.changed[name] = v.world.Now
			}
		}
	}
	if len(v.staged) > 0 {
		// A map keeps its size, and clearing a large one is slow.
		v.staged = map[string]ownedName{}
	}
	for f := range n.feeds {
		select {
		case f.Ready <- struct{}{}:
		default:
		}
	}
}

func (c *Content) set(name string, next ownedName) {
	_, existed := c.names[name]
	delta := 0
	switch c.names[name] = next; {
	case next.owner == nil:
		if delete(c.names, name); existed {
			delta = -1
		}
	case !existed:
		delta = 1
	}
	if delta == 0 {
		return
	}
	for ancestor := range dnsname.Ancestry(name) {
		if c.population[ancestor] += delta; c.population[ancestor] == 0 {
			delete(c.population, ancestor)
		}
	}
}

// domainsInEffect takes, of several Domains for one domain, the first name server.
func (v *View) domainsInEffect() map[string]string {
	domains := map[string]string{}
	for _, object := range v.systemDomains() {
		if domain, err := dnsname.Canonical(object.Domain, dnsname.Host); err == nil && domains[domain] == "" {
			domains[domain], _ = dnsname.Canonical(object.NameServer, dnsname.Host)
		}
	}
	return domains
}
