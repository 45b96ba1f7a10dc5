package pdns

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mcdns/mcdns/pkg/provider"
)

const (
	// Beyond this many names, one read of the zone is cheaper.
	maxSingleReads = 64
	parallelReads  = 4
)

// verify stands in for the compare-and-swap that PowerDNS lacks: it reads just
// before the write, which leaves a race of milliseconds.
func (p *powerDNS) verify(ctx context.Context, zone provider.Zone, changes []provider.Change) error {
	var names []string
	for _, change := range changes {
		for _, set := range slices.Concat(change.Keep, change.Delete, change.Add) {
			names = append(names, set.Name)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxSingleReads {
		names = []string{""}
	}
	results := make([][]provider.RecordSet, len(names))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for i, name := range names {
		reads.Go(func() (err error) {
			results[i], err = p.read(ctx, zone, name)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	byName := map[string][]provider.RecordSet{}
	for _, set := range slices.Concat(results...) {
		byName[set.Name] = append(byName[set.Name], set)
	}
	for _, change := range changes {
		if !asExpected(change, byName) {
			return provider.ErrConflict
		}
	}
	return nil
}

func asExpected(change provider.Change, byName map[string][]provider.RecordSet) bool {
	for _, expected := range slices.Concat(change.Keep, change.Delete) {
		var actual []string
		for _, set := range byName[expected.Name] {
			if set.Type == expected.Type {
				actual = set.Values
			}
		}
		if !slices.Equal(enabled(actual), enabled(expected.Values)) {
			return false
		}
	}
	for _, added := range change.Add {
		for _, set := range byName[added.Name] {
			clashes := set.Type == added.Type || set.Type == "CNAME" || added.Type == "CNAME" ||
				(set.Name == change.Name && len(change.Absent) > 0 && provider.GivesAddresses(set.Type))
			if clashes && !change.Deletes(set.Name, set.Type) {
				return false
			}
		}
	}
	return true
}

// enabled leaves out what a read of a single name hides.
func enabled(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return strings.HasPrefix(value, disabledPrefix) })
}
