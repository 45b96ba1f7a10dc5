package records

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// ForIngress computes an IngressDNSRecord. Conditions come without times.
func ForIngress(record *v1alpha1.IngressDNSRecord, world *World, previous Memory) (v1alpha1.IngressDNSRecordStatus, Result) {
	e := newEvaluation(record, world, previous, record.Spec.RecordTTL, record.Spec.ClusterSelector)
	e.read(Input{Kind: InputIngress, Namespace: record.Namespace, Name: ingressName(record)})
	e.subject = ingressName(record) + "/" + record.Spec.IngressClassName
	hosts := e.names.hosts(record.Spec.Hosts)
	if len(record.Spec.Hosts) == 0 {
		e.names.spoil("spec.hosts is empty: list the names to publish")
	}

	var unserved []string
	byHost := make([][]finding, len(hosts))
	for i, host := range hosts {
		if record.Spec.IngressName == "" {
			e.read(Input{Kind: InputIngressHost, Namespace: record.Namespace, Name: host})
		}
		byHost[i] = e.findIngresses(record, host)
		if e.choose(host, byHost[i]) {
			e.names.addAddresses(host, poolOf(byHost[i]), nil)
		}
		if len(servingClusters(byHost[i])) == 0 {
			unserved = append(unserved, host)
		}
	}

	var findings []finding
	if len(hosts) == 0 {
		findings = e.findIngresses(record, "")
		e.choose("", findings)
	} else {
		findings = mergeHosts(hosts, byHost)
	}
	noteSharedAddresses(findings)

	var status v1alpha1.IngressDNSRecordStatus
	for _, f := range findings {
		status.DNS = append(status.DNS, v1alpha1.ClusterIngressDNS{
			Cluster: f.cluster.Name, LoadBalancer: f.loadBalancer(), Reason: f.reason, Message: f.message,
		})
	}
	ready := e.ready("the record's hosts", findings, unserved)
	status.Conditions = []metav1.Condition{unlessDeleting(record, ready), e.fresh()}
	return status, e.finish(findings)
}

func ingressName(record *v1alpha1.IngressDNSRecord) string {
	return cmp.Or(record.Spec.IngressName, record.Name)
}

func (e *evaluation) findIngresses(record *v1alpha1.IngressDNSRecord, host string) []finding {
	findings := make([]finding, len(e.clusters))
	for i, cluster := range e.clusters {
		findings[i] = e.findIngress(cluster, record, host).inLightOfState()
	}
	return findings
}

func (e *evaluation) findIngress(cluster *Cluster, record *v1alpha1.IngressDNSRecord, host string) finding {
	if cluster.Objects == nil {
		return neverAnswered(cluster, "Ingress "+record.Namespace+"/"+ingressName(record))
	}
	matches := matchIngresses(cluster.Objects, record, host)
	if len(matches) == 0 && cluster.Partial {
		return notCheckpointed(cluster, "Ingress "+record.Namespace+"/"+ingressName(record))
	}
	if len(matches) == 0 {
		return finding{cluster: cluster, reason: v1alpha1.ClusterNotFound, message: ingressNotFound(cluster, record, host)}
	}

	var names []string
	var reported []v1alpha1.LoadBalancerIngress
	for _, ingress := range matches {
		names = append(names, record.Namespace+"/"+ingress.Name)
		reported = append(reported, ingress.LoadBalancer...)
	}
	awaited := e.awaited
	offer, notes, unresolved := e.resolve(reported)
	f := finding{cluster: cluster, offer: offer, message: "Ingress " + list(names) + " in cluster " + cluster.Name}
	f.seen = sighting{found: true, addresses: offer.Addresses}
	switch {
	case len(offer.Addresses) > 0:
		f.reason = v1alpha1.ClusterServing
		f.message += " has an address"
	case len(reported) == 0:
		f.reason = v1alpha1.ClusterNoAddress
		f.message += " has no address: its status.loadBalancer is empty; check the cluster's ingress controller"
	default:
		f.reason, f.unknown, f.pending = v1alpha1.ClusterNoAddress, unresolved, e.awaited > awaited
		f.message += " has no address"
	}
	f.message += notes
	return f
}

func matchIngresses(objects Objects, record *v1alpha1.IngressDNSRecord, host string) []Ingress {
	otherClass := func(ingress Ingress) bool {
		return record.Spec.IngressClassName != "" && ingress.Class != record.Spec.IngressClassName
	}
	if ingress, found := objects.Ingress(record.Namespace, ingressName(record)); found && !otherClass(ingress) {
		return []Ingress{ingress}
	}
	if record.Spec.IngressName != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(objects.IngressesByHost(record.Namespace, host)), otherClass)
}

func ingressNotFound(cluster *Cluster, record *v1alpha1.IngressDNSRecord, host string) string {
	text := fmt.Sprintf("cluster %s has no Ingress %s/%s", cluster.Name, record.Namespace, ingressName(record))
	fix := ": create it there, or set spec.ingressName"
	if class := record.Spec.IngressClassName; class != "" {
		text += " of class " + class
		fix += " or spec.ingressClassName"
	}
	if record.Spec.IngressName == "" && host != "" {
		text += ", nor one in that namespace with a rule for " + host
	}
	return text + fix
}

// mergeHosts sums up each cluster over all hosts: it serves if it serves any.
func mergeHosts(hosts []string, byHost [][]finding) []finding {
	merged := make([]finding, len(byHost[0]))
	for c := range merged {
		best := byHost[0][c]
		var offer Offer
		var missing, seen []string
		for h, host := range hosts {
			f := byHost[h][c]
			seen = append(seen, f.seen.addresses...)
			if progress(f) > progress(best) {
				best = f
			}
			if f.chosen {
				offer.Reported = append(offer.Reported, f.offer.Reported...)
				offer.Addresses = append(offer.Addresses, f.offer.Addresses...)
			} else {
				missing = append(missing, host)
			}
		}
		best.offer = Offer{Reported: slices.Clone(sortedIngress(offer.Reported)), Addresses: sortedSet(offer.Addresses)}
		best.seen.addresses = sortedSet(seen)
		if best.chosen && len(missing) > 0 {
			best.note("no Ingress there with an address has a rule for %s", list(missing))
		}
		merged[c] = best
	}
	return merged
}

// progress ranks findings by how near they come to serving.
func progress(f finding) int {
	switch {
	case f.reason == v1alpha1.ClusterServing:
		return 3
	case f.chosen:
		return 2
	case f.reason != v1alpha1.ClusterNotFound:
		return 1
	default:
		return 0
	}
}
