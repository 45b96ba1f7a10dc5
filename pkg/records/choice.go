package records

import (
	"slices"
	"time"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// Memory is what a record last gave to DNS, by host. A Service's names share
// the empty host.
type Memory map[string][]Given

// Given is one cluster's part in a Memory.
type Given struct {
	Cluster string `json:"cluster"`
	Offer   Offer  `json:"offer"`
	// Subject is what the spec looked for when the offer was made.
	Subject string `json:"subject"`
	// LapsedAt is when the cluster stopped serving, while the address has grace.
	LapsedAt time.Time `json:"lapsedAt,omitzero"`
}

// choose marks the findings whose addresses go into DNS for a host, and
// reports whether there are any.
func (e *evaluation) choose(host string, findings []finding) bool {
	var given []Given
	for i := range findings {
		if f := &findings[i]; f.reason == v1alpha1.ClusterServing {
			f.chosen = true
			given = append(given, e.given(f))
		}
	}
	given = append(given, e.hold(findings, e.previous[host], len(given) == 0)...)
	if len(given) == 0 {
		given = e.fallBackOnLost(findings)
	}
	if len(given) == 0 {
		return false
	}
	if e.result.Memory == nil {
		e.result.Memory = Memory{}
	}
	e.result.Memory[host] = given
	return true
}

func (e *evaluation) given(f *finding) Given {
	return Given{Cluster: f.cluster.Name, Offer: f.offer, Subject: e.subject}
}

// hold keeps what clusters gave before: while their next addresses are on their
// way and, if no cluster serves, for as long as knowledge is lacking or else for
// the grace period. A pod's restart must not become a cached NXDOMAIN.
func (e *evaluation) hold(findings []finding, previous []Given, noneServes bool) []Given {
	var held []Given
	for i := range findings {
		f := &findings[i]
		if f.chosen || (!f.pending && !noneServes) {
			continue
		}
		at := slices.IndexFunc(previous, func(g Given) bool { return g.Cluster == f.cluster.Name })
		if at < 0 {
			continue
		}
		given := previous[at]
		switch {
		case f.withdrawn:
			given = e.given(f)
			f.keep(given.Offer, whileLast)
		case f.pending:
			f.keep(given.Offer, "meanwhile")
		case f.unknown && given.Subject == e.subject:
			f.keep(given.Offer, whileLast)
		case (f.unknown || f.lapsed) && e.inGrace(&given):
			f.keep(given.Offer, "until "+given.LapsedAt.Add(e.world.AddressGrace).UTC().Format(time.RFC3339)+", or another cluster serves")
		default:
			continue
		}
		held = append(held, given)
	}
	return held
}

const whileLast = "while no other cluster serves"

// inGrace starts an address's grace period if need be, and reports whether it still runs.
func (e *evaluation) inGrace(given *Given) bool {
	if given.LapsedAt.IsZero() {
		given.LapsedAt = e.world.Now
	}
	expires := given.LapsedAt.Add(e.world.AddressGrace)
	if !e.world.Now.Before(expires) {
		return false
	}
	if e.result.Expires.IsZero() || expires.Before(e.result.Expires) {
		e.result.Expires = expires
	}
	return true
}

// fallBackOnLost prefers an address that may work to none: an API server out of
// reach is not a dead load balancer.
func (e *evaluation) fallBackOnLost(findings []finding) []Given {
	var given []Given
	for i := range findings {
		if f := &findings[i]; f.withdrawn {
			f.keep(f.offer, whileLast)
			given = append(given, e.given(f))
		}
	}
	return given
}

func (f *finding) keep(offer Offer, until string) {
	f.chosen, f.offer = true, offer
	f.note("%s stays in DNS %s", list(offer.Addresses), until)
}

// pool is the addresses of several clusters.
type pool struct {
	addresses []string
	rotating  bool
}

func (p *pool) add(f *finding) {
	if f.chosen {
		p.addresses = append(p.addresses, f.offer.Addresses...)
		p.rotating = p.rotating || f.offer.Rotating
	}
}

func poolOf(findings []finding) pool {
	var p pool
	for i := range findings {
		p.add(&findings[i])
	}
	return p
}
