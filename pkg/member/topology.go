package member

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcdns/mcdns/pkg/records"
)

// nextTopology reads a cluster's place from its Nodes, and remembers where it
// was before: autoscalers empty zones all the time, and their names must stay.
func nextTopology(previous records.Topology, nodes map[records.Place]int) records.Topology {
	next := records.Topology{Region: mainRegion(nodes)}
	for place := range nodes {
		if place.Zone != "" && (place.Region == "" || place.Region == next.Region) {
			next.Zones = append(next.Zones, place.Zone)
		}
	}
	slices.Sort(next.Zones)
	next.Zones = slices.Compact(next.Zones)

	present := places(next)
	for _, place := range slices.Concat(previous.Former, places(previous)) {
		if !slices.Contains(present, place) {
			next.Former = append(next.Former, place)
		}
	}
	slices.SortFunc(next.Former, func(a, b records.Place) int {
		return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(a.Zone, b.Zone))
	})
	return next
}

// mainRegion is the one with the most Nodes, and of those the first by name.
func mainRegion(nodes map[records.Place]int) string {
	byRegion := map[string]int{}
	for place, n := range nodes {
		if place.Region != "" {
			byRegion[place.Region] += n
		}
	}
	main := ""
	for _, region := range slices.Sorted(maps.Keys(byRegion)) {
		if byRegion[region] > byRegion[main] {
			main = region
		}
	}
	return main
}

func places(topology records.Topology) []records.Place {
	if topology.Region == "" {
		return nil
	}
	all := []records.Place{{Region: topology.Region}}
	for _, zone := range topology.Zones {
		all = append(all, records.Place{Region: topology.Region, Zone: zone})
	}
	return all
}
