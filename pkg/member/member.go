package member

import (
	"cmp"
	"time"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
)

// member is one cluster in a Set.
type member struct {
	cache      *cache
	health     *health
	connection *connection
	// cluster is the outcome of the last assessment.
	cluster records.Cluster
}

// assess works out the member's state and topology.
func (m *member) assess(now time.Time, staleAfter time.Duration) {
	r := m.health.report()
	c := &m.cluster
	if !m.cache.whole() {
		c.State = v1alpha1.MemberStale
		c.Problem = cmp.Or(r.problem, records.Problem{
			Reason: v1alpha1.ReasonConnecting, Message: "the member's objects are being read for the first time",
		})
		return
	}
	c.Objects = m.cache
	c.Topology = nextTopology(c.Topology, m.cache.nodesByPlace())

	silent := now.Sub(r.lastContact) > staleAfter
	broken := !r.brokenSince.IsZero() && now.Sub(r.brokenSince) > staleAfter
	// Once behind, a member is not fresh again before all of it works.
	recovering := c.State != v1alpha1.MemberFresh && r.problem != records.Problem{}
	if silent || broken || recovering {
		c.State, c.Problem = v1alpha1.MemberStale, cmp.Or(r.problem, noAnswer())
	} else {
		c.State, c.Problem = v1alpha1.MemberFresh, records.Problem{}
	}
}
