package writer

import (
	"slices"
	"strings"

	"github.com/mcdns/mcdns/pkg/dnsname"
)

// Filter limits the names that a provider is given. Its domains are canonical;
// one with a leading dot covers only what is under it.
type Filter struct {
	// Include is empty for all names.
	Include, Exclude []string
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

// touches reports whether a zone can hold a name that the filter allows.
func (f Filter) touches(zone string) bool {
	return f.allows(zone) || slices.ContainsFunc(f.Include, func(domain string) bool {
		return dnsname.Within(strings.TrimPrefix(domain, "."), zone)
	})
}

// names reports whether the filter includes exactly this domain.
func (f Filter) names(domain string) bool {
	return slices.Contains(f.Include, domain) || slices.Contains(f.Include, "."+domain)
}
