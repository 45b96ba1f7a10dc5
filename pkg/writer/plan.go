package writer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/dnsname"
	"github.com/mcdns/mcdns/pkg/provider"
	"github.com/mcdns/mcdns/pkg/records"
)

const defaultTTL = 300

// addressTypes answer one question between them, so they have one owner.
func addressTypes() []string { return []string{"A", "AAAA", "CNAME"} }

// planner works out changes. It does no I/O.
type planner struct {
	owner, store string
	registry     Registry
	minTTL       uint32
}

// plan is what to do for one name, and what will still be wrong afterwards.
type plan struct {
	change  provider.Change
	problem records.Problem
}

func (p plan) isEmpty() bool { return len(p.change.Add)+len(p.change.Delete) == 0 }

func problem(reason, format string, args ...any) records.Problem {
	return records.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (p planner) recordSets(endpoints []v1alpha1.Endpoint) ([]provider.RecordSet, records.Problem) {
	var sets []provider.RecordSet
	for _, e := range endpoints {
		if e.SetIdentifier != "" || len(e.ProviderSpecific) > 0 {
			return nil, problem(v1alpha1.ReasonUnsupported, "this provider has no setIdentifier or providerSpecific settings: remove them")
		}
		sets = append(sets, provider.RecordSet{
			Name: e.DNSName, Type: e.RecordType, Values: slices.Compact(slices.Sorted(slices.Values(e.Targets))),
			TTL: max(uint32(cmp.Or(e.RecordTTL, defaultTTL)), p.minTTL), //nolint:gosec // Validated to fit.
		})
	}
	return sets, records.Problem{}
}

// publish plans to make a name hold the wanted sets, and changes no foreign one.
func (p planner) publish(c *contents, name string, wanted []provider.RecordSet) plan {
	result := plan{change: provider.Change{Name: name}}
	current, isOurs := c.owned[name]
	if len(c.byName[markerName(name, c.zone)]) > 0 && !isOurs {
		return plan{problem: problem(v1alpha1.ReasonConflict, "another mcdns, with another --txt-owner-id, owns it: remove it there")}
	}
	adopted, theirMarkers, otherOwner := p.adoptable(c, name, wanted)
	if otherOwner && !isOurs {
		return plan{problem: problem(v1alpha1.ReasonConflict, "an external-dns with another --txt-owner-id owns it: remove it there")}
	}
	result.change.Delete = theirMarkers

	var ours []provider.RecordSet
	var foreign []string
	for _, set := range c.byName[name] {
		if slices.Contains(current.types, set.Type) || slices.Contains(adopted, set.Type) {
			ours = append(ours, set)
		} else if !result.change.Deletes(name, set.Type) {
			foreign = append(foreign, set.Type)
		}
	}

	var possible []provider.RecordSet
	for _, set := range wanted {
		if obstacle := obstacle(set.Type, foreign, ours); obstacle != "" {
			result.problem = problem(v1alpha1.ReasonConflict,
				"the zone has a %s record there that mcdns did not write and will not change: delete it, or choose another name", obstacle)
		} else {
			possible = append(possible, set)
		}
	}
	if len(possible) == 0 {
		// What is there stays, rather than leave the name empty.
		return plan{problem: result.problem}
	}
	p.replace(&result.change, c, ours, possible, foreign)
	return result
}

// obstacle returns the foreign type that keeps a type from being written, if any.
func obstacle(recordType string, foreign []string, ours []provider.RecordSet) string {
	holdsAddresses := slices.ContainsFunc(ours, func(s provider.RecordSet) bool { return slices.Contains(addressTypes(), s.Type) })
	for _, other := range foreign {
		sharesTraffic := slices.Contains(addressTypes(), other) && slices.Contains(addressTypes(), recordType) && !holdsAddresses
		if other == recordType || other == "CNAME" || recordType == "CNAME" || sharesTraffic {
			return other
		}
	}
	return ""
}

// replace fills in the change from our sets to the next, with its marker.
func (p planner) replace(change *provider.Change, c *contents, ours, next []provider.RecordSet, foreign []string) {
	m := marker{owner: p.owner, store: p.store, name: change.Name}
	for _, set := range next {
		m.types = append(m.types, set.Type)
		if !slices.ContainsFunc(ours, set.Same) {
			change.Add = append(change.Add, set)
		}
		if len(ours) == 0 && slices.Contains(addressTypes(), set.Type) {
			change.Absent = slices.DeleteFunc(addressTypes(), func(t string) bool { return slices.Contains(foreign, t) })
		}
	}
	slices.Sort(m.types)
	for _, set := range ours {
		if !slices.ContainsFunc(next, set.Same) {
			change.Delete = append(change.Delete, set)
		}
	}
	wanted := m.recordSet(c.zone, p.minTTL)
	switch existing, exists := c.textAt(wanted.Name); {
	case exists && slices.Equal(existing.Values, wanted.Values):
		change.Keep = append(change.Keep, existing)
	case exists:
		change.Delete = append(change.Delete, existing)
		fallthrough
	default:
		change.Add = append(change.Add, wanted)
	}
}

// adoptable finds the types at a name that an external-dns with our owner id
// has marked, and those markers. They go with the change, even orphans: one
// left behind would let it delete our records.
func (p planner) adoptable(c *contents, name string, wanted []provider.RecordSet) (types []string, markers []provider.RecordSet, otherOwner bool) {
	candidates := addressTypes()
	for _, set := range wanted {
		if !slices.Contains(candidates, set.Type) {
			candidates = append(candidates, set.Type)
		}
	}
	for _, recordType := range append(candidates, "") {
		set, _ := c.textAt(p.registry.markerName(name, recordType))
		switch owner, isMarker := externalDNSOwner(set); {
		case !isMarker:
		case owner != p.owner:
			otherOwner = true
		case recordType == "":
			// The versions that wrote only this marker managed these types.
			types, markers = append(types, "A", "CNAME"), append(markers, set)
		default:
			types, markers = append(types, recordType), append(markers, set)
		}
	}
	return types, markers, otherOwner
}

// remove plans to delete a name that we own, with its marker.
func (planner) remove(c *contents, name string) plan {
	change := provider.Change{Name: name}
	for _, set := range c.byName[name] {
		if slices.Contains(c.owned[name].types, set.Type) {
			change.Delete = append(change.Delete, set)
		}
	}
	set, _ := c.textAt(markerName(name, c.zone))
	change.Delete = append(change.Delete, set)
	return plan{change: change}
}

// handBack plans to swap our marker for external-dns's, and nothing else.
func (p planner) handBack(c *contents, name string) plan {
	result := plan{change: provider.Change{Name: name}, problem: problem(v1alpha1.ReasonHandedBack, "mcdns runs with --hand-back, and leaves it to external-dns")}
	current, isOurs := c.owned[name]
	if !isOurs {
		return result
	}
	for _, recordType := range current.types {
		theirs := provider.RecordSet{
			Name: p.registry.markerName(name, recordType), Type: "TXT", TTL: max(markerTTL, p.minTTL), Values: []string{externalDNSMarker(p.owner)},
		}
		if _, err := dnsname.Canonical(theirs.Name, dnsname.Underscore|dnsname.Wildcard); err != nil || !dnsname.Within(theirs.Name, c.zone) {
			return plan{problem: problem(v1alpha1.ReasonUnsupported,
				"it cannot be handed back, as external-dns's marker %s is no name in the zone: set --txt-prefix or --txt-wildcard-replacement", theirs.Name)}
		}
		existing, exists := c.textAt(theirs.Name)
		if owner, _ := externalDNSOwner(existing); exists && owner != p.owner {
			return plan{problem: problem(v1alpha1.ReasonConflict, "it cannot be handed back, as the zone already has a TXT record at %s", theirs.Name)}
		}
		if !exists {
			result.change.Add = append(result.change.Add, theirs)
		}
	}
	ours, _ := c.textAt(markerName(name, c.zone))
	result.change.Delete = []provider.RecordSet{ours}
	return result
}
