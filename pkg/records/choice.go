package records

import (
	"slices"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// Memory is what a record last gave to DNS, by host. A Service's names share
// the empty host.
type Memory map[string][]Given

// Given is one cluster's part in a Memory.
type Given struct {
	Cluster string `json:"cluster"`
	Offer   Offer  `json:"offer"`
}

// choose marks the findings whose addresses go into DNS for a host, and
// reports whether there are any.
func (e *evaluation) choose(host string, findings []finding) bool {
	var given []Given
	for i := range findings {
		if f := &findings[i]; f.reason == v1alpha1.ClusterServing {
			f.chosen = true
			given = append(given, Given{Cluster: f.cluster.Name, Offer: f.offer})
		}
	}
	if len(given) == 0 {
		given = holdLastAddresses(findings, e.previous[host])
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

// holdLastAddresses keeps lack of knowledge from taking a name out of DNS.
func holdLastAddresses(findings []finding, previous []Given) []Given {
	var held []Given
	for i := range findings {
		f := &findings[i]
		at := slices.IndexFunc(previous, func(g Given) bool { return g.Cluster == f.cluster.Name })
		if at < 0 || !f.unknown {
			continue
		}
		f.chosen, f.offer = true, previous[at].Offer
		f.note("%s stays in DNS meanwhile, as no other cluster serves", list(f.offer.Addresses))
		held = append(held, previous[at])
	}
	return held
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
