package writer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/dnsname"
	"github.com/mcdns/mcdns/pkg/provider"
)

// The untyped marker of such a host would be the typed marker of another.
var startsWithType = regexp.MustCompile(`^(a|aaaa|cname|ns|mx|srv|txt|ptr|naptr|dname)-`)

// adoptable finds the wanted types at a name that an external-dns with our owner
// id has marked, and those markers. They go with the change, even orphans: one
// left behind would let it delete our records.
func (p planner) adoptable(c *contents, name string, wanted []provider.RecordSet) (types []string, markers []provider.RecordSet, otherOwner bool) {
	if p.sharesMarkers(c, name) {
		return nil, nil, false
	}
	var candidates []string
	for _, set := range wanted {
		if !isAddress(set) {
			candidates = append(candidates, set.Type)
		}
	}
	if slices.ContainsFunc(wanted, isAddress) {
		candidates = append(candidates, addressTypes()...)
		if !startsWithType.MatchString(name) {
			candidates = append(candidates, "")
		}
	}
	for _, recordType := range candidates {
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

// sharesMarkers is true of a wildcard and a host named as its replacement, while
// the other has records that are not ours.
func (p planner) sharesMarkers(c *contents, name string) bool {
	label, rest, _ := strings.Cut(name, ".")
	replacement := strings.ToLower(p.registry.WildcardReplacement)
	twin := map[string]string{"*": replacement, replacement: "*"}[label]
	_, isOurs := c.owned[twin+"."+rest]
	return twin != "" && len(c.byName[twin+"."+rest]) > 0 && !isOurs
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
