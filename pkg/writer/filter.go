package writer

import (
	"path"
	"slices"
	"strings"

	"github.com/mcdns/mcdns/pkg/dnsname"
	"github.com/mcdns/mcdns/pkg/provider"
)

// Filter limits the names that a provider is given. Its domains are canonical;
// one with a leading dot covers only what is under it.
type Filter struct {
	// Include is empty for all names.
	Include, Exclude []string
	// ZoneIDs, if any, are the only zones to use.
	ZoneIDs []string
}

func covers(domains []string, name string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool {
		if strings.HasPrefix(domain, ".") {
			return strings.HasSuffix(name, domain)
		}
		return dnsname.Within(name, domain)
	})
}

func (f Filter) allows(name string) bool {
	return (len(f.Include) == 0 || covers(f.Include, name)) && !covers(f.Exclude, name)
}

// admits reports whether a zone is to be used. An id may be given with or without its path.
func (f Filter) admits(zone provider.Zone) bool {
	hasID := func(id string) bool { return path.Base(zone.ID) == path.Base(id) }
	return f.Touches(zone.Name) && (len(f.ZoneIDs) == 0 || slices.ContainsFunc(f.ZoneIDs, hasID))
}

// Touches reports whether a zone can hold a name that the filter allows.
func (f Filter) Touches(zone string) bool {
	return f.allows(zone) || slices.ContainsFunc(f.Include, func(domain string) bool {
		return dnsname.Within(strings.TrimPrefix(domain, "."), zone)
	})
}

// names reports whether the filter includes exactly this domain.
func (f Filter) names(domain string) bool {
	return slices.Contains(f.Include, domain) || slices.Contains(f.Include, "."+domain)
}
