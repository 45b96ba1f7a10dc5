// Package view joins stored specs with live observations into the objects that
// the API serves. It keeps each result until one of its inputs changes, and
// owns resourceVersions and the history that watches read.
package view

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
	"github.com/mcdns/mcdns/pkg/store"
)

const housekeepingPeriod = 30 * time.Second

// Object is an API object with metadata.
type Object interface {
	runtime.Object
	metav1.Object
}

// Members is the view's source of member clusters. Its methods do no I/O and
// do not call the view.
type Members interface {
	Clusters() []records.Cluster
	// Configure passes on a stored MemberCluster, or nil for one that has gone.
	// Clusters shows the effect at once.
	Configure(name string, object *v1alpha1.MemberCluster)
	// Discovering is true while members may exist that Clusters does not show.
	Discovering() bool
	// WantNodeAddresses says whether any record needs the Nodes' addresses.
	WantNodeAddresses(wanted bool)
	WantGatewayAPI(wanted bool)
	NamespaceLabels(name string) (map[string]string, bool)
}

// Resolver is the view's source of hostnames' addresses. Its methods do no I/O
// and do not call the view.
type Resolver interface {
	Lookup(hostname string) records.Lookup
	Track(hostname string, wanted bool)
}

// Prober is the view's source of addresses' health, on the same terms.
type Prober interface {
	Health(probe string) records.Health
	Track(probe string, wanted bool)
}

// Config holds what a View is made from.
type Config struct {
	Store store.Writer
	// MayServe is asked before each answer, since a term can be over before
	// Deactivate is called: the process may have been paused.
	MayServe        func() bool
	Members         Members
	Resolver        Resolver
	Prober          Prober
	Clock           clock.PassiveClock
	SystemNamespace string
	AddressGrace    time.Duration
	RequireDomain   bool
	// Publishing is set if a writer reports outcomes.
	Publishing bool
	// HasGap is that of records.World.
	HasGap func(domain string) bool
	// Changed, if set, is shown each new state of a stored object while the view
	// serves. It must neither wait nor call the view. before is nil for a new object.
	Changed func(before, after Object)
	// WarmUpLimit is how long, once the store has been read, reads are refused
	// for want of a member.
	WarmUpLimit time.Duration
}

// View holds the served objects of all resources.
type View struct {
	config Config
	// The resources of the API.
	Domains, ServiceRecords, IngressRecords, RouteRecords, Endpoints, MemberClusters *Resource

	// Names is what DNS should hold.
	Names *Names

	wake     chan struct{}
	keyLocks keyLocks
	// watchPatience is how long a watcher may leave an event unread.
	watchPatience time.Duration

	inbox inbox

	mu        sync.Mutex
	resources map[string]*Resource
	world     records.World
	// dependents finds the items to compute again when an input changes.
	dependents map[records.Input]map[*item]struct{}
	// claimants of each name, its owner first.
	claimants map[string][]claimant
	// staged are the changes to Names of the flush under way.
	staged   map[string]ownedName
	outcomes map[string]records.Outcome
	holds    map[string][]records.Hold
	doubt    string
	// dirty is in the order of marking, which keeps stored writes in order.
	dirty         []*item
	clustersDirty bool
	domainsDirty  bool
	rulesDirty    bool
	labelsKnown   bool
	// forgetful are the items whose claims have yet to follow their memory.
	forgetful    []*item
	discovering  bool
	pendingItems int
	// expiring holds the items that time alone will change, none before nextExpiry.
	expiring     map[*item]time.Time
	nextExpiry   time.Time
	computations uint64

	// version is epoch<<32 | the count of changes in that epoch.
	version uint64
	term    *term
	warm    bool
	warmBy  time.Time

	// storeRevision is 0 until the store has been read.
	storeRevision int64
	applied       signal
}

// New returns a view that serves nothing until it has been given the store's
// contents by Apply, and an epoch by Activate.
func New(config Config) *View {
	v := &View{
		config:        config,
		wake:          make(chan struct{}, 1),
		keyLocks:      newKeyLocks(),
		watchPatience: defaultPatience,
		resources:     map[string]*Resource{},
		dependents:    map[records.Input]map[*item]struct{}{},
		Names:         newNames(),
		claimants:     map[string][]claimant{},
		staged:        map[string]ownedName{},
		outcomes:      map[string]records.Outcome{},
		holds:         map[string][]records.Hold{},
		clustersDirty: true,
		expiring:      map[*item]time.Time{},
	}
	v.world = records.World{
		SystemNamespace: config.SystemNamespace, AddressGrace: config.AddressGrace,
		Domain: v.domain, Rival: v.rival, Lookup: config.Resolver.Lookup, HasGap: config.HasGap,
		Rules: records.Rules{RequireDomain: config.RequireDomain}, NamespaceLabels: config.Members.NamespaceLabels,
		Health: func(probe string) records.Health { return config.Prober.Health(probe) },
	}
	v.Domains = v.addResource("domains", func() Object { return &v1alpha1.Domain{} })
	v.ServiceRecords = v.addResource("servicednsrecords", func() Object { return &v1alpha1.ServiceDNSRecord{} })
	v.IngressRecords = v.addResource("ingressdnsrecords", func() Object { return &v1alpha1.IngressDNSRecord{} })
	v.RouteRecords = v.addResource("routednsrecords", func() Object { return &v1alpha1.RouteDNSRecord{} })
	v.Endpoints = v.addResource("dnsendpoints", func() Object { return &v1alpha1.DNSEndpoint{} })
	v.MemberClusters = v.addResource("memberclusters", func() Object { return &v1alpha1.MemberCluster{} })
	return v
}

// Run takes in the store's writes and computes dirty objects, until ctx ends.
// Watchers and writes rely on it, and reads do not.
func (v *View) Run(ctx context.Context) {
	housekeeping := time.NewTicker(housekeepingPeriod)
	defer housekeeping.Stop()
	for {
		var expiry <-chan time.Time
		v.mu.Lock()
		v.flush()
		if !v.nextExpiry.IsZero() {
			expiry = time.After(v.nextExpiry.Sub(v.config.Clock.Now()))
		}
		v.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-v.wake:
		case <-expiry:
		case <-housekeeping.C:
			v.forgetThePast()
		}
	}
}

func (v *View) wakePump() {
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

// Observe tells the view that inputs have changed. The change must already be
// visible in Members or Resolver.
func (v *View) Observe(inputs ...records.Input) {
	// The store's watch calls this too, and must not wait for a computation without need.
	if len(inputs) == 0 {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, input := range inputs {
		v.markDependents(input)
	}
	if len(v.dirty) > 0 || !v.warm {
		v.wakePump()
	}
}

func (v *View) forgetThePast() {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := v.config.Clock.Now()
	for _, r := range v.resources {
		r.history.dropBefore(now.Add(-historyAge))
		r.dropExpiredSnapshots(now)
	}
}

// signal wakes all that wait for it. Its user holds View.mu.
type signal struct{ ch chan struct{} }

func (s *signal) wait() <-chan struct{} {
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) fire() {
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}
