package member

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
)

// topologyOfNodes reads a cluster's place from its Nodes.
func topologyOfNodes(nodes map[records.Place]int) records.Topology {
	topology := records.Topology{Region: mainRegion(nodes)}
	for place := range nodes {
		if place.Zone != "" && (place.Region == "" || place.Region == topology.Region) {
			topology.Zones = append(topology.Zones, place.Zone)
		}
	}
	slices.Sort(topology.Zones)
	topology.Zones = slices.Compact(topology.Zones)
	return topology
}

func topologyOfSpec(spec v1alpha1.MemberClusterSpec) records.Topology {
	return records.Topology{Region: spec.Region, Zones: slices.Compact(slices.Sorted(slices.Values(spec.Zones)))}
}

// nextTopology lets the spec override the Nodes, and remembers where the cluster
// was before: autoscalers empty zones all the time, and their names must stay.
func nextTopology(spec, nodes records.Topology, earlier ...records.Topology) records.Topology {
	next := records.Topology{Region: cmp.Or(spec.Region, nodes.Region), Zones: nodes.Zones}
	if len(spec.Zones) > 0 {
		next.Zones = spec.Zones
	}
	present := places(next)
	for _, previous := range earlier {
		for _, place := range slices.Concat(previous.Former, places(previous)) {
			if !slices.Contains(present, place) && !slices.Contains(next.Former, place) {
				next.Former = append(next.Former, place)
			}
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
