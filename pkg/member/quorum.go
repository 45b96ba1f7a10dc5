package member

import (
	"time"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
)

// withdrawLost acts on Lost members only while at least half of all members are
// Fresh. Otherwise the fault is likely ours. It is called with s.mu held.
func (s *Set) withdrawLost(now time.Time) {
	switch quorate := s.halfAre(func(*member) bool { return true }); {
	case quorate && s.quorateSince.IsZero():
		s.quorateSince, s.minoritySince = now, time.Time{}
	case !quorate && s.minoritySince.IsZero():
		s.quorateSince, s.minoritySince = time.Time{}, now
	}
	// When our own fault ends, the members come back one by one.
	if s.quorateSince.IsZero() || now.Sub(s.quorateSince) < s.config.StaleAfter {
		return
	}
	for _, lost := range s.members {
		if lost.cluster.State != v1alpha1.MemberLost || lost.cluster.Withdrawn || lost.lostAfter(s.config) == 0 {
			continue
		}
		// A member that fell silent at the same time may not be Stale yet.
		outlasted := lost.lastSign.Add(s.config.StaleAfter)
		lost.cluster.Withdrawn = s.halfAre(func(m *member) bool { return m.lastContact.After(outlasted) })
	}
}

// halfAre reports whether at least half of the members are Fresh and pass a test.
func (s *Set) halfAre(passes func(*member) bool) bool {
	count := 0
	for _, m := range s.members {
		if m.cluster.State == v1alpha1.MemberFresh && passes(m) {
			count++
		}
	}
	return 2*count >= len(s.members)
}

// Quorate reports whether at least half of the members are Fresh.
func (s *Set) Quorate() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.minoritySince.IsZero()
}

// Isolated reports whether the set has not been quorate for Config.LostAfter.
func (s *Set) Isolated() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.minoritySince.IsZero() && s.config.LostAfter > 0 && s.clock.Since(s.minoritySince) > s.config.LostAfter
}

// Reconsider takes back the withdrawals that this replica made as a standby, and
// that the active one did not. Those that are safe now are made again at once.
func (s *Set) Reconsider() {
	s.mu.Lock()
	for _, m := range s.members {
		m.cluster.Withdrawn = false
	}
	s.assess()
	s.mu.Unlock()
	s.changed(records.Input{Kind: records.InputClusters})
}
