package records

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/dnsname"
)

// ForService computes a ServiceDNSRecord. Conditions come without times.
func ForService(record *v1alpha1.ServiceDNSRecord, world *World, previous Memory) (v1alpha1.ServiceDNSRecordStatus, Result) {
	e := newEvaluation(record, world, previous, record.Spec.RecordTTL, record.Spec.ClusterSelector, record.Spec.Policy)
	name := cmp.Or(record.Spec.ServiceName, record.Name)
	object := "Service " + record.Namespace + "/" + name
	e.subject = name
	e.read(Input{Kind: InputDomain, Name: record.Spec.DomainRef})
	e.read(Input{Kind: InputService, Namespace: record.Namespace, Name: name})
	if record.Spec.AddressSource == v1alpha1.AddressSourceNodeAddresses {
		e.read(Input{Kind: InputNodeAddresses})
	}

	findings := make([]finding, len(e.clusters))
	for i, cluster := range e.clusters {
		findings[i] = e.findService(cluster, record, name, object).inLightOfState()
	}

	var status v1alpha1.ServiceDNSRecordStatus
	domain := world.Domain(record.Spec.DomainRef)
	if domain != nil {
		status.Domain, _ = e.names.canonical("the Domain's domain", domain.Domain, dnsname.Host)
		e.names.copyParent = world.copies(domain.Fallback, status.Domain)
	}
	e.addServiceNames(record, status.Domain, findings)
	noteSharedAddresses(findings)

	status.DNS = slices.Grow(status.DNS, len(findings))
	for _, f := range findings {
		status.DNS = append(status.DNS, v1alpha1.ClusterDNS{
			Cluster: f.cluster.Name, LoadBalancer: f.loadBalancer(),
			Region: f.cluster.Topology.Region, Zones: f.cluster.Topology.Zones,
			Reason: f.reason, Message: f.message,
		})
	}
	ready := e.ready(object, findings, nil)
	if domain == nil {
		ready = condition(v1alpha1.ConditionReady, false, v1alpha1.ReasonDomainNotFound, fmt.Sprintf(
			"there is no Domain %q in namespace %s: create it there, or correct spec.domainRef",
			record.Spec.DomainRef, world.SystemNamespace))
	}
	status.Conditions = []metav1.Condition{unlessDeleting(record, ready), e.fresh()}
	return status, e.finish(findings)
}

// addServiceNames adds all of a record's names. Its hosts do not depend on the
// domain, so they stay in DNS without one.
func (e *evaluation) addServiceNames(record *v1alpha1.ServiceDNSRecord, domain string, findings []finding) {
	s, excluded := &e.names, e.world.Rules.exclusionsAt(domain)
	hosts := s.hosts(record.Spec.Hosts)
	// A host under other exclusions has other clusters to choose from.
	ownChoice := map[string][]finding{}
	for _, host := range hosts {
		if !slices.Equal(e.world.Rules.exclusionsAt(host), excluded) {
			ownChoice[host] = slices.Clone(findings)
		}
	}
	global, hasGlobal := "", false
	if e.choose("", excluded, findings) && domain != "" {
		global, hasGlobal = s.addGeneratedNames(record, domain, findings)
	}
	all := poolOf(findings)
	if name, err := GlobalName(record, domain); !hasGlobal && domain != "" && err == nil {
		s.noteIfForbidden(name)
	}
	for _, host := range hosts {
		switch own, differs := ownChoice[host]; {
		case differs && e.choose(host, e.world.Rules.exclusionsAt(host), own):
			s.addAddresses(host, poolOf(own), nil)
			noteDrainedIn(host, own, findings)
		case differs && len(all.addresses) > 0:
			s.noteExcluded(host)
		case !differs && len(all.addresses) > 0:
			s.addAddresses(host, all, nil)
		default:
			s.noteIfForbidden(host)
		}
	}
	if !hasGlobal || record.Spec.DNSPrefix == "" {
		return
	}
	prefix, ok := s.canonical("spec.dnsPrefix", record.Spec.DNSPrefix, dnsname.Relative|dnsname.Wildcard)
	if name := prefix + "." + domain; ok && s.fits(name) {
		s.addAlias(name, global, all, nil)
	}
}

// noteDrainedIn shows in status the drained clusters that only a host's own choice has kept.
func noteDrainedIn(host string, own, findings []finding) {
	for i := range findings {
		if f := &findings[i]; f.cluster.Drained && own[i].chosen && !f.chosen {
			f.keep(own[i].offer, "for "+host+", "+whileLast)
		}
	}
}

func (e *evaluation) findService(cluster *Cluster, record *v1alpha1.ServiceDNSRecord, name, object string) finding {
	if cluster.Objects == nil {
		return neverAnswered(cluster, object)
	}
	f := finding{cluster: cluster}
	service, found := cluster.Objects.Service(record.Namespace, name)
	if !found && cluster.Partial {
		return notCheckpointed(cluster, object)
	}
	if !found {
		f.reason = v1alpha1.ClusterNotFound
		f.message = "cluster " + cluster.Name + " has no " + object + ": create it there, or set spec.serviceName"
		return f
	}

	awaited := e.awaited
	reported, fix, known := e.reportedAddresses(cluster, service, record.Spec.AddressSource)
	offer, notes, unresolved := e.resolve(reported)
	wouldServe := service.Ready || record.Spec.AllowServiceWithoutEndpoints
	where := object + " in cluster " + cluster.Name
	f.offer, f.seen = offer, sighting{found: true, addresses: offer.Addresses, endpointsCount: true, ready: service.Ready}
	switch {
	case len(offer.Addresses) == 0:
		f.reason, f.message = v1alpha1.ClusterNoAddress, where+" has no address"
		f.unknown = wouldServe && (unresolved || !known)
		f.pending = wouldServe && e.awaited > awaited
		if len(reported) == 0 {
			f.message += ": " + fix
		}
	case !wouldServe:
		f.reason = v1alpha1.ClusterNoReadyEndpoints
		f.message = where + " has no ready endpoint: check its pods, or set spec.allowServiceWithoutEndpoints"
	case !service.Ready:
		f.reason, f.message = v1alpha1.ClusterServing, where+" has an address, and needs no ready endpoint"
	default:
		f.reason, f.message = v1alpha1.ClusterServing, where+" has an address and a ready endpoint"
	}
	f.message += notes
	return f
}

// reportedAddresses also returns what to do if there are none.
func (e *evaluation) reportedAddresses(cluster *Cluster, service Service, source v1alpha1.AddressSource) (reported []v1alpha1.LoadBalancerIngress, fix string, known bool) {
	switch source {
	case v1alpha1.AddressSourceExternalIPs:
		return fromIPs(service.ExternalIPs), "set its spec.externalIPs, or change spec.addressSource", true
	case v1alpha1.AddressSourceNodeAddresses:
		addresses, known := cluster.Objects.NodeAddresses()
		if !known && cluster.State != v1alpha1.MemberFresh {
			return nil, "the Nodes' addresses cannot be read", false
		}
		if !known {
			e.awaited++
			return nil, "the Nodes' addresses are being read", false
		}
		return fromIPs(addresses), "no ready Node has an ExternalIP or an InternalIP; check the Nodes", true
	default:
		if !service.IsLoadBalancer {
			return service.LoadBalancer, "make it of type LoadBalancer, or set spec.addressSource to ExternalIPs or NodeAddresses", true
		}
		return service.LoadBalancer, "its status.loadBalancer is empty; check the cluster's load-balancer controller", true
	}
}

func fromIPs(ips []string) []v1alpha1.LoadBalancerIngress {
	var entries []v1alpha1.LoadBalancerIngress
	for _, ip := range ips {
		entries = append(entries, v1alpha1.LoadBalancerIngress{IP: ip})
	}
	return entries
}
