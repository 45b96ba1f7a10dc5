package records

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// ForDomain computes a Domain's status.
func ForDomain(domain *v1alpha1.Domain, world *World) v1alpha1.DomainStatus {
	ready := condition(v1alpha1.ConditionReady, true, v1alpha1.ReasonAccepted, "records can name this Domain in spec.domainRef")
	if domain.Namespace != world.SystemNamespace {
		ready = condition(v1alpha1.ConditionReady, false, v1alpha1.ReasonNotAllowed,
			"this Domain has no effect: create it in namespace "+world.SystemNamespace)
	}
	return v1alpha1.DomainStatus{Conditions: []metav1.Condition{ready}}
}

// ForStoredEndpoint computes the status of a DNSEndpoint that a user wrote.
func ForStoredEndpoint(endpoint *v1alpha1.DNSEndpoint) v1alpha1.DNSEndpointStatus {
	return v1alpha1.DNSEndpointStatus{
		ObservedGeneration: endpoint.Generation,
		Conditions: []metav1.Condition{
			condition(v1alpha1.ConditionReady, true, v1alpha1.ReasonAccepted, "the endpoints are served as they were written"),
		},
	}
}

// ForMember computes a MemberCluster's status.
func ForMember(member *v1alpha1.MemberCluster, world *World) v1alpha1.MemberClusterStatus {
	cluster := Cluster{
		State:   v1alpha1.MemberStale,
		Problem: Problem{Reason: v1alpha1.ReasonConnecting, Message: "the member has not been contacted yet"},
	}
	if at, found := slices.BinarySearchFunc(world.Clusters, member.Name, func(c Cluster, name string) int {
		return strings.Compare(c.Name, name)
	}); found {
		cluster = world.Clusters[at]
	}
	fresh := condition(v1alpha1.ConditionFresh, true, v1alpha1.ReasonCurrent, "the member is in contact and caught up")
	if cluster.State != v1alpha1.MemberFresh {
		fresh = condition(v1alpha1.ConditionFresh, false, cluster.Problem.Reason, cluster.Problem.Message)
	}
	return v1alpha1.MemberClusterStatus{
		State: cluster.State, Region: cluster.Topology.Region, Zones: cluster.Topology.Zones,
		Conditions: []metav1.Condition{fresh},
	}
}
