package fakecloud

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// refusal is a kind of error, which each fake words as its vendor does.
type refusal string

const (
	accepted        refusal = ""
	unauthenticated refusal = "unauthenticated"
	denied          refusal = "denied"
	throttled       refusal = "throttled"
	quotaFull       refusal = "quota"
	noZone          refusal = "no zone"
	invalid         refusal = "invalid"
	exists          refusal = "exists"
	missing         refusal = "missing"
	mismatch        refusal = "mismatch"
	cnameClash      refusal = "CNAME"
)

// transaction is a write that can be taken back.
type transaction struct {
	cloud  *Cloud
	zone   *Zone
	before []Set
}

// write makes all of a change or none of it, with the faults that are due.
func (c *Cloud) write(z *Zone, change func(*transaction) refusal) refusal {
	switch f := &c.faults; {
	case z == nil:
		return noZone
	case f.Deny:
		return denied
	case f.Throttle > 0:
		f.Throttle--
		return throttled
	case f.Foreign != nil:
		z.put(*f.Foreign)
		f.Foreign = nil
	}
	t, count := &transaction{cloud: c, zone: z}, z.count
	result := change(t)
	if result == accepted && c.faults.Quota > 0 && z.count > max(count, c.faults.Quota) {
		result = quotaFull
	}
	if result != accepted {
		for _, set := range slices.Backward(t.before) {
			z.put(set)
		}
	} else if c.faults.LoseReplies > 0 {
		c.faults.LoseReplies--
		panic(http.ErrAbortHandler)
	}
	return result
}

func (t *transaction) set(next Set) {
	before, _ := t.zone.get(next)
	before.Name, before.Type, before.Identifier = next.Name, next.Type, next.Identifier
	t.cloud.version++
	next.version, t.before = t.cloud.version, append(t.before, before)
	t.zone.put(next)
}

func (t *transaction) remove(place Set) {
	t.set(Set{Name: place.Name, Type: place.Type, Identifier: place.Identifier})
}

// removeExactly needs the TTL and all the data.
func (t *transaction) removeExactly(set Set) refusal {
	current, found := t.zone.get(set)
	switch {
	case !found:
		return missing
	case current.TTL != set.TTL || current.Extra != set.Extra || !slices.Equal(slices.Sorted(slices.Values(current.Data)), slices.Sorted(slices.Values(set.Data))):
		return mismatch
	}
	t.remove(set)
	return accepted
}

func (t *transaction) create(set Set, maxValues int) refusal {
	if _, found := t.zone.get(set); found {
		return exists
	}
	return t.replace(set, maxValues)
}

func (t *transaction) replace(set Set, maxValues int) refusal {
	_, isName := dns.IsDomainName(set.Name)
	if !isName || !dns.IsFqdn(set.Name) || !dns.IsSubDomain(t.zone.Name, set.Name) || len(set.Data) > maxValues ||
		(len(set.Data) == 0 && set.Extra == "") || len(slices.Compact(slices.Sorted(slices.Values(set.Data)))) != len(set.Data) ||
		(set.Type == "CNAME" && (len(set.Data) > 1 || set.Name == t.zone.Name)) || slices.ContainsFunc(set.Data, func(text string) bool { return !isValid(set.Type, text) }) {
		return invalid
	}
	for _, other := range t.zone.names[set.Name] {
		if (other.Type == "CNAME") != (set.Type == "CNAME") || (other.Type == set.Type && (other.Identifier == "") != (set.Identifier == "")) {
			return cnameClash
		}
	}
	t.set(set)
	return accepted
}

var quotedStrings = regexp.MustCompile(`^("(\\\d{3}|\\\D|[^"\\]){0,255}" ?)+$`)

func isValid(recordType, text string) bool {
	switch _, err := dns.NewRR(". 0 IN " + recordType + " " + text); recordType {
	case "TXT":
		return quotedStrings.MatchString(text)
	case "MX":
		// No vendor documents this one. The suite needs some value that is refused.
		return err == nil && !strings.Contains(text, "_")
	default:
		return err == nil
	}
}
