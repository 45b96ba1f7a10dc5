package records

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/dnsname"
)

// GlobalName returns the name that holds all of a record's addresses, given
// its canonical domain.
func GlobalName(record *v1alpha1.ServiceDNSRecord, domain string) (string, error) {
	prefix, err := namePrefix(record)
	if err != nil {
		return "", err
	}
	return prefix + "." + domain, nil
}

func namePrefix(record *v1alpha1.ServiceDNSRecord) (string, error) {
	name, err := dnsname.Canonical(cmp.Or(record.Spec.ExternalName, record.Name), dnsname.Relative)
	if err != nil {
		return "", err
	}
	return name + "." + record.Namespace + "." + record.Spec.DomainRef + ".svc", nil
}

func (p Place) name(prefix, domain string) string {
	if p.Zone == "" {
		return prefix + "." + p.Region + "." + domain
	}
	return prefix + "." + p.Zone + "." + p.Region + "." + domain
}

// addGeneratedNames adds the global, region and zone names, and returns the
// global one if it is valid. Some cluster must have been chosen.
func (s *nameSet) addGeneratedNames(record *v1alpha1.ServiceDNSRecord, domain string, findings []finding) (string, bool) {
	prefix, err := namePrefix(record)
	if err != nil {
		s.spoil("the record's name or externalName %v", err)
		return "", false
	}
	global := prefix + "." + domain
	if !s.fits(global) {
		return "", false
	}
	var labels map[string]string
	if record.Spec.ExternalName != "" {
		labels = map[string]string{"serviceName": record.Name}
	}
	all := poolOf(findings)
	s.addAddresses(global, all, labels)

	// Regions come before their zones, which may point at them.
	pools := s.poolsByPlace(findings)
	for _, place := range slices.SortedFunc(maps.Keys(pools), func(a, b Place) int { return cmp.Compare(a.Zone, b.Zone) }) {
		p := pools[place]
		parent, inherited := global, all
		if region := (Place{Region: place.Region}); place.Zone != "" {
			parent = region.name(prefix, domain)
			if len(pools[region].addresses) > 0 {
				inherited = *pools[region]
			}
		}
		switch name := place.name(prefix, domain); {
		case !s.fits(name):
		case len(s.world.Rules.exclusionsAt(name).without(p.addresses)) > 0:
			s.addAddresses(name, *p, labels)
		case s.copyParent:
			s.addAddresses(name, inherited, labels)
		default:
			s.addAlias(name, parent, inherited, labels)
		}
	}
	return global, true
}

// poolsByPlace has an entry for each region and zone that gets a name.
func (s *nameSet) poolsByPlace(findings []finding) map[Place]*pool {
	pools := map[Place]*pool{}
	at := func(place Place) *pool {
		if pools[place] == nil {
			pools[place] = &pool{}
		}
		return pools[place]
	}
	for i := range findings {
		f := &findings[i]
		for _, former := range f.cluster.Topology.Former {
			if region, err := dnsname.Label(former.Region); err == nil {
				at(Place{Region: region})
				if zone, err := dnsname.Label(former.Zone); err == nil {
					at(Place{Region: region, Zone: zone})
				}
			}
		}
		if f.cluster.Topology.Region == "" {
			continue
		}
		region, ok := s.topologyLabel(f.cluster, "region", f.cluster.Topology.Region)
		if !ok {
			continue
		}
		at(Place{Region: region}).add(f)
		for _, typed := range f.cluster.Topology.Zones {
			if zone, ok := s.topologyLabel(f.cluster, "zone", typed); ok {
				at(Place{Region: region, Zone: zone}).add(f)
			}
		}
	}
	return pools
}

func (s *nameSet) topologyLabel(cluster *Cluster, level, value string) (string, bool) {
	label, err := dnsname.Label(value)
	if err != nil {
		s.spoil("%s %q of cluster %s gets no name, as it is no DNS label (it %v): change the Nodes' topology.kubernetes.io/%s label, or set it on the MemberCluster",
			level, value, cluster.Name, err, level)
	}
	return label, err == nil
}

// copies reports whether names under a domain fall back by repeating addresses.
func (w *World) copies(fallback v1alpha1.Fallback, domain string) bool {
	return fallback == v1alpha1.FallbackCopy || (fallback == "" && w.HasGap != nil && w.HasGap(domain))
}
