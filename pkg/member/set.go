// Package member finds the member clusters, keeps slim copies of their objects,
// and knows how fresh those are.
package member

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/mcdns/mcdns/pkg/records"
)

const assessmentsPerStaleAfter = 20

// Config holds the settings of a Set.
type Config struct {
	Members []Access
	// StaleAfter is how long a member may be silent and still count as fresh.
	StaleAfter time.Duration
}

// Set is all members.
type Set struct {
	config        Config
	clock         clock.PassiveClock
	changed       func(...records.Input)
	members       []*member
	nodeAddresses *demand
	wake          chan struct{}
	clusters      atomic.Pointer[[]records.Cluster]
}

// NewSet returns a set that calls changed, with no lock held, after each change
// of what Clusters shows.
func NewSet(config Config, changed func(...records.Input)) (*Set, error) {
	s := &Set{config: config, clock: clock.RealClock{}, changed: changed, nodeAddresses: newDemand(), wake: make(chan struct{}, 1)}
	for _, access := range config.Members {
		m := &member{cache: newCache(), health: newHealth(s.clock, s.reassess), cluster: records.Cluster{Name: access.Name}}
		var err error
		if m.connection, err = newConnection(access.Config, m, s); err != nil {
			return nil, fmt.Errorf("member %s: %w", access.Name, err)
		}
		s.members = append(s.members, m)
	}
	slices.SortFunc(s.members, func(a, b *member) int { return strings.Compare(a.cluster.Name, b.cluster.Name) })
	s.clusters.Store(new(s.assess(klog.Background())))
	return s, nil
}

// Clusters returns the members, sorted by name.
func (s *Set) Clusters() []records.Cluster {
	return *s.clusters.Load()
}

// WantNodeAddresses starts or stops reading whole Nodes, which are large and
// change often.
func (s *Set) WantNodeAddresses(wanted bool) {
	s.nodeAddresses.set(wanted)
}

// Run follows the members until ctx ends.
func (s *Set) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, m := range s.members {
		running.Go(func() { m.connection.run(ctx, s.nodeAddresses) })
	}
	ticker := time.NewTicker(s.config.StaleAfter / assessmentsPerStaleAfter)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-s.wake:
		}
		if clusters := s.assess(klog.FromContext(ctx)); !slices.EqualFunc(clusters, s.Clusters(), sameCluster) {
			s.clusters.Store(&clusters)
			s.changed(records.Input{Kind: records.InputClusters})
		}
	}
}

func (s *Set) reassess() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Set) assess(logger klog.Logger) []records.Cluster {
	clusters := make([]records.Cluster, len(s.members))
	for i, m := range s.members {
		before := m.cluster
		m.assess(s.clock.Now(), s.config.StaleAfter)
		if c := m.cluster; before.State != "" && (c.State != before.State || c.Problem != before.Problem) {
			logger.Info("Member changed state", "member", c.Name, "state", c.State, "reason", c.Problem.Reason, "message", c.Problem.Message)
		}
		clusters[i] = m.cluster
	}
	return clusters
}

func sameCluster(a, b records.Cluster) bool {
	if a.Objects != b.Objects {
		return false
	}
	a.Objects, b.Objects = nil, nil
	return reflect.DeepEqual(a, b)
}
