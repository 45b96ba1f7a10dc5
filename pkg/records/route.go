package records

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

func routeOf(record *v1alpha1.RouteDNSRecord) (v1alpha1.RouteKind, string) {
	return cmp.Or(record.Spec.RouteKind, v1alpha1.RouteKindHTTP), cmp.Or(record.Spec.RouteName, record.Name)
}

// ForRoute computes a RouteDNSRecord. Conditions come without times.
func ForRoute(record *v1alpha1.RouteDNSRecord, world *World, previous Memory) (v1alpha1.RouteDNSRecordStatus, Result) {
	e := newEvaluation(record, world, previous, record.Spec.RecordTTL, record.Spec.ClusterSelector, record.Spec.Policy)
	kind, name := routeOf(record)
	e.subject = string(kind) + " " + record.Namespace + "/" + name
	e.read(Input{Kind: InputGatewayAPI})
	e.read(Input{Kind: InputRoute, Namespace: record.Namespace, Name: name})
	attachments, unread := allAttachments(record, world)
	hosts, lingering := hostsOf(attachments, previous)
	if len(record.Spec.Hosts) > 0 {
		hosts, lingering = e.names.hosts(record.Spec.Hosts), nil
	} else if len(hosts) == 0 {
		e.names.spoil("neither the route nor its listeners have a hostname: list the names in spec.hosts")
	}
	status, result := e.forHosts(hosts, lingering, func(cluster *Cluster, host string) finding {
		// A host in the spec that nothing routes by name is the user's to vouch for.
		vouched := host == "" || (len(record.Spec.Hosts) > 0 && !mayBeRoutedUnseen(previous[host], unread, cluster.Name) &&
			!slices.ContainsFunc(attachments, func(a attachment) bool { return a.accepted && len(a.hostnames) > 0 && a.takes(host) }))
		dropped := len(unread) == 0 && slices.Contains(lingering, host)
		return e.findRoute(cluster, record, host, func(a attachment) bool { return !dropped && (vouched || a.takes(host)) })
	})
	return v1alpha1.RouteDNSRecordStatus(status), result
}

// mayBeRoutedUnseen reports whether a host went to a cluster whose routes are unread, and not to the given one.
func mayBeRoutedUnseen(previous []Given, unread []string, cluster string) bool {
	_, had := givenBy(previous, cluster)
	return !had && slices.ContainsFunc(previous, func(g Given) bool { return slices.Contains(unread, g.Cluster) })
}

// routeHosts returns the route's hostnames in all clusters, and those that only the memory has.
func routeHosts(record *v1alpha1.RouteDNSRecord, world *World, previous Memory) (hosts, lingering []string) {
	attachments, _ := allAttachments(record, world)
	return hostsOf(attachments, previous)
}

func allAttachments(record *v1alpha1.RouteDNSRecord, world *World) (attachments []attachment, unread []string) {
	kind, name := routeOf(record)
	for _, cluster := range selectClusters(world, record.Spec.ClusterSelector) {
		var api GatewayAPI
		if cluster.Objects != nil {
			api, _ = cluster.Objects.GatewayAPI()
		}
		if api == nil {
			unread = append(unread, cluster.Name)
			continue
		}
		route, _ := api.Route(kind, record.Namespace, name)
		attachments = append(attachments, attach(api, kind, record.Namespace, route)...)
	}
	return attachments, unread
}

func hostsOf(attachments []attachment, previous Memory) (hosts, lingering []string) {
	for _, a := range attachments {
		hosts = append(hosts, a.hostnames...)
	}
	hosts = sortedSet(hosts)
	return hosts, slices.DeleteFunc(slices.Sorted(maps.Keys(previous)), func(host string) bool { return slices.Contains(hosts, host) })
}

func (e *evaluation) findRoute(cluster *Cluster, record *v1alpha1.RouteDNSRecord, host string, carries func(attachment) bool) finding {
	if cluster.Objects == nil {
		f := neverAnswered(cluster, e.subject)
		f.pending, f.unread = true, true
		return f
	}
	api, problem := cluster.Objects.GatewayAPI()
	if problem.Reason != "" || api == nil {
		e.unreadRoutes = fmt.Sprintf("the routes of cluster %s are not known to be current: %s", cluster.Name, cmp.Or(problem.Message, "they have yet to be read"))
	}
	if api == nil {
		e.result.Pending = e.result.Pending || (problem.Reason == "" && cluster.State == v1alpha1.MemberFresh)
		return finding{cluster: cluster, reason: v1alpha1.ClusterUnreachable, unknown: true, pending: true, unread: true, message: e.unreadRoutes}
	}
	kind, name := routeOf(record)
	route, found := api.Route(kind, record.Namespace, name)
	if !found {
		return finding{cluster: cluster, reason: v1alpha1.ClusterNotFound,
			message: "cluster " + cluster.Name + " has no " + e.subject + ": create it there, or set spec.routeName or spec.routeKind"}
	}
	for _, parent := range route.Parents {
		for _, read := range []types.NamespacedName{parent.Name, parent.listeners(api).Gateway} {
			e.read(Input{Kind: InputGateway, Namespace: read.Namespace, Name: read.Name})
		}
	}
	attachments := attach(api, kind, record.Namespace, route)
	attached := len(attachments) > 0
	if attachments = slices.DeleteFunc(attachments, func(a attachment) bool { return !carries(a) }); attached && len(attachments) == 0 {
		return finding{cluster: cluster, reason: v1alpha1.ClusterNotFound, seen: sighting{found: true},
			message: e.subject + " in cluster " + cluster.Name + " has no listener for " + host}
	}
	var reported []v1alpha1.LoadBalancerIngress
	var faults []string
	for _, a := range attachments {
		if a.fault == "" {
			reported = append(reported, a.gateway.Addresses...)
		} else {
			faults = append(faults, a.fault)
		}
	}
	f := e.offerOf(cluster, e.subject, reported, cmp.Or(list(sortedSet(faults)), "no parent Gateway or ListenerSet has a listener for it")+"; see the status of the route and its Gateways")
	if rule := cmp.Or(e.policy.Backends, v1alpha1.BackendsAny); rule != v1alpha1.BackendsIgnore {
		e.checkBackends(&f, rule, route.Backends)
	}
	return f
}
