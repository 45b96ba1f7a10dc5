package records

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

func condition(conditionType string, holds bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message}
}

func servingClusters(findings []finding) []string {
	var names []string
	for _, f := range findings {
		if f.reason == v1alpha1.ClusterServing || (f.reason == v1alpha1.ClusterDrained && f.chosen) {
			names = append(names, f.cluster.Name)
		}
	}
	return names
}

func (e *evaluation) ready(object string, findings []finding, unservedHosts []string) metav1.Condition {
	notReady := func(reason, message string) metav1.Condition {
		return condition(v1alpha1.ConditionReady, false, reason, message)
	}
	serving := servingClusters(findings)
	switch {
	case len(findings) == 0 && len(e.world.Clusters) > 0:
		return notReady(v1alpha1.ReasonNoServingCluster,
			"spec.clusterSelector matches no member cluster: change it, or label a MemberCluster")
	case len(findings) == 0:
		return notReady(v1alpha1.ReasonNoServingCluster,
			"there is no member cluster in which to look for "+object+": create a MemberCluster, or add a context to --member-kubeconfig")
	case len(serving) == 0 && len(e.names.forbidden) > 0:
		return notReady(v1alpha1.ReasonNotAllowed, describeSpoiled(sortedSet(e.names.forbidden)))
	case len(serving) == 0:
		return notReady(v1alpha1.ReasonNoServingCluster, noServingCluster(object, findings))
	case len(unservedHosts) > 0 && len(e.names.forbidden) == 0:
		return notReady(v1alpha1.ReasonNoServingCluster, fmt.Sprintf(
			"no cluster serves %s: check that its Ingress has a rule for it (or set spec.ingressName) or its route a listener, and that its backends are ready; "+
				"the other hosts are served",
			list(unservedHosts)))
	case len(e.names.spoiled) > 0:
		return notReady(v1alpha1.ReasonInvalidName, describeSpoiled(sortedSet(e.names.spoiled)))
	case len(e.names.lost) > 0:
		return notReady(v1alpha1.ReasonConflict, describeLost(e.names.lost))
	case len(e.names.forbidden) > 0:
		return notReady(v1alpha1.ReasonNotAllowed, describeSpoiled(sortedSet(e.names.forbidden)))
	}
	message := fmt.Sprintf("served by %d of %d clusters: %s", len(serving), len(findings), list(serving))
	if mixed := sortedSet(e.names.mixed); len(mixed) > 0 {
		message += "; private and public addresses are mixed in " + list(mixed) + ": set excludeTargetCIDRs on the Domain, or a clusterSelector"
	}
	return condition(v1alpha1.ConditionReady, true, v1alpha1.ReasonServing, message)
}

func unlessDeleting(record metav1.Object, ready metav1.Condition) metav1.Condition {
	if record.GetDeletionTimestamp() == nil {
		return ready
	}
	return condition(v1alpha1.ConditionReady, false, v1alpha1.ReasonDeleting,
		"the record is being deleted, so its names are withdrawn; it waits for the finalizers "+list(record.GetFinalizers()))
}

func noServingCluster(object string, findings []finding) string {
	var reasons []string
	for _, f := range findings {
		reasons = append(reasons, f.cluster.Name+": "+string(f.reason))
	}
	message := fmt.Sprintf("no cluster serves %s (%s); the record's status.dns has the fix for each", object, list(reasons))
	if slices.ContainsFunc(findings, func(f finding) bool { return f.chosen }) {
		message += "; the last addresses stay in DNS for now"
	}
	return message
}

func describeLost(lost []string) string {
	return describeSpoiled(sortedSet(lost)) + "; this object takes over when the owner lets go, and its other names are served"
}

func describeSpoiled(spoiled []string) string {
	const shown = 3
	message := strings.Join(spoiled[:min(shown, len(spoiled))], "; ")
	if len(spoiled) > shown {
		message += fmt.Sprintf("; and %d more", len(spoiled)-shown)
	}
	return message
}

// Behind names the clusters that are not Fresh and says why, or returns nothing
// if all are.
func Behind(clusters []*Cluster) string {
	var behind []string
	for _, c := range clusters {
		if c.State != v1alpha1.MemberFresh {
			behind = append(behind, fmt.Sprintf("%s is %s (%s)", c.Name, c.State, c.Problem.Reason))
		}
	}
	if len(behind) == 0 {
		return ""
	}
	return "cluster " + list(behind) + "; see kubectl describe memberclusters"
}

func (e *evaluation) fresh() metav1.Condition {
	switch behind := Behind(e.clusters); {
	case slices.ContainsFunc(e.clusters, func(c *Cluster) bool { return c.State == v1alpha1.MemberLost }):
		return condition(v1alpha1.ConditionFresh, false, v1alpha1.ReasonMemberLost, behind)
	case behind != "":
		return condition(v1alpha1.ConditionFresh, false, v1alpha1.ReasonMemberStale, behind)
	case e.unreadRoutes != "":
		return condition(v1alpha1.ConditionFresh, false, v1alpha1.ReasonMemberStale, e.unreadRoutes)
	case e.failedLookup != "":
		return condition(v1alpha1.ConditionFresh, false, v1alpha1.ReasonLookupFailed,
			"the lookup of "+e.failedLookup+" fails and is retried: check the resolver")
	case e.pendingLookup != "":
		return condition(v1alpha1.ConditionFresh, false, v1alpha1.ReasonLookupPending, e.pendingLookup+" is being looked up")
	case e.awaited > 0:
		return condition(v1alpha1.ConditionFresh, false, v1alpha1.ReasonLookupPending, "the Nodes' addresses are being read")
	default:
		return condition(v1alpha1.ConditionFresh, true, v1alpha1.ReasonCurrent, "the data of every cluster is current")
	}
}
