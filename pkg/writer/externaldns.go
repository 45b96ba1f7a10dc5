package writer

import (
	"slices"
	"strings"

	"github.com/mcdns/mcdns/pkg/provider"
)

const typeTemplate = "%{record_type}"

// Registry is how an external-dns names its ownership markers.
type Registry struct {
	Prefix, Suffix, WildcardReplacement string
}

// markerName is that of the marker for one type or, without one, of the marker
// that versions before v0.12 wrote for the whole name.
func (r Registry) markerName(name, recordType string) string {
	recordType = strings.ToLower(recordType)
	label, rest, _ := strings.Cut(name, ".")
	if label == "*" && r.WildcardReplacement != "" {
		label = r.WildcardReplacement
	}
	if recordType != "" && !strings.Contains(r.Prefix+r.Suffix, typeTemplate) {
		label = recordType + "-" + label
	}
	return strings.ToLower(strings.ReplaceAll(r.Prefix+label+r.Suffix, typeTemplate, recordType)) + "." + rest
}

func externalDNSMarker(owner string) string {
	return "heritage=external-dns,external-dns/owner=" + owner
}

// externalDNSOwner returns the owner in one of external-dns's markers. A set
// with further values is someone's data too, so it is never taken for one.
func externalDNSOwner(set provider.RecordSet) (string, bool) {
	if len(set.Values) != 1 {
		return "", false
	}
	labels := strings.Split(strings.Trim(set.Values[0], `"`), ",")
	if !slices.Contains(labels, "heritage=external-dns") {
		return "", false
	}
	for _, label := range labels {
		if owner, found := strings.CutPrefix(label, "external-dns/owner="); found {
			return owner, true
		}
	}
	return "", false
}
