// Package provider defines what the writer needs of a DNS provider. Names and
// values are canonical on this side; each adapter adds what its provider wants.
package provider

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Zone is a zone at a provider.
type Zone struct {
	Name string
	// ID is the provider's own name for it.
	ID string
}

// RecordSet is the records of one name and type.
type RecordSet struct {
	Name, Type string
	TTL        uint32
	// Values are sorted. TXT values are plain text of any length.
	Values []string
	// Native, if set, is how the provider gave the values, for an adapter that has
	// to repeat them exactly.
	Native []string
}

// Same reports whether two sets have one name, type, TTL and values.
func (s RecordSet) Same(other RecordSet) bool {
	return s.Name == other.Name && s.Type == other.Type && s.TTL == other.TTL && slices.Equal(s.Values, other.Values)
}

// GivesAddresses reports whether records of a type answer queries for addresses.
// ALIAS and LUA are PowerDNS's.
func GivesAddresses(recordType string) bool {
	return slices.Contains([]string{"A", "AAAA", "CNAME", "ALIAS", "LUA"}, recordType)
}

// Change is all that is done for one name, its markers included. It is made
// whole or not at all, deletions first, and only if the zone is as expected:
//   - the sets in Keep and Delete have exactly those values;
//   - a set in Add is absent, unless Delete has its name and type;
//   - no CNAME would stand beside other data;
//   - Name has none of the types in Absent, which are address types, nor a
//     provider's own kind of those.
type Change struct {
	Name              string
	Keep, Delete, Add []RecordSet
	Absent            []string
}

// Deletes reports whether the change deletes the set of a name and type.
func (c Change) Deletes(name, recordType string) bool {
	return slices.ContainsFunc(c.Delete, func(s RecordSet) bool { return s.Name == name && s.Type == recordType })
}

// Limits are a provider's bounds on what it is sent.
type Limits struct {
	// Batch is the most changes in one call of Apply.
	Batch  int
	MinTTL uint32
}

// Provider is an adapter. Its errors go into status, so they hold no secret,
// and nothing that varies between attempts.
type Provider interface {
	Limits() Limits
	Zones(ctx context.Context) ([]Zone, error)
	// Records returns the whole zone or an error, never a part.
	Records(ctx context.Context, zone Zone) ([]RecordSet, error)
	// Apply makes all of the changes or none.
	Apply(ctx context.Context, zone Zone, changes []Change) error
}

// After an error that wraps neither of these and is no Throttled, the changes
// may or may not have been made.
var (
	// ErrConflict means that the zone was not as a change expected.
	ErrConflict = errors.New("the zone has changed since it was read")
	// ErrRefused means that the provider objects to something in the batch.
	ErrRefused = errors.New("refused")
)

// Throttled means that nothing was done, and that the provider wants a pause.
type Throttled struct {
	Message    string
	RetryAfter time.Duration
}

func (t *Throttled) Error() string { return t.Message }

// Group gathers single records into sets.
func Group(records []RecordSet) []RecordSet {
	type key struct{ name, recordType string }
	var sets []RecordSet
	index := map[key]int{}
	for _, r := range records {
		at, seen := index[key{r.Name, r.Type}]
		if !seen {
			index[key{r.Name, r.Type}] = len(sets)
			sets = append(sets, r)
			continue
		}
		sets[at].Values, sets[at].Native = append(sets[at].Values, r.Values...), append(sets[at].Native, r.Native...)
	}
	for i := range sets {
		slices.Sort(sets[i].Values)
	}
	return sets
}
