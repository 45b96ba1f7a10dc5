package member

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/dnsname"
	"github.com/mcdns/mcdns/pkg/records"
)

// Each slim function keeps what matters of an object, or returns false if nothing does.

func slimService(service *corev1.Service) (records.Service, bool) {
	slim := records.Service{IsLoadBalancer: service.Spec.Type == corev1.ServiceTypeLoadBalancer, IsExternalName: service.Spec.Type == corev1.ServiceTypeExternalName}
	for _, entry := range service.Status.LoadBalancer.Ingress {
		slim.LoadBalancer = appendIngress(slim.LoadBalancer, entry.IP, entry.Hostname)
	}
	for _, ip := range service.Spec.ExternalIPs {
		slim.ExternalIPs = appendIP(slim.ExternalIPs, ip)
	}
	// A finalizer keeps a deleted Service only while its load balancer is torn down.
	return slim, service.DeletionTimestamp == nil
}

// slimSlice returns the name of the Service that the slice has a ready endpoint for.
func slimSlice(slice *discoveryv1.EndpointSlice) (string, bool) {
	service := slice.Labels[discoveryv1.LabelServiceName]
	return service, service != "" && slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool {
		return e.Conditions.Ready == nil || *e.Conditions.Ready
	})
}

func slimIngress(ingress *networkingv1.Ingress) (records.Ingress, bool) {
	slim := records.Ingress{Name: ingress.Name, Class: ingress.Annotations["kubernetes.io/ingress.class"]}
	if ingress.Spec.IngressClassName != nil {
		slim.Class = *ingress.Spec.IngressClassName
	}
	for _, rule := range ingress.Spec.Rules {
		if host, err := dnsname.Canonical(rule.Host, dnsname.Wildcard); err == nil {
			slim.Hosts = append(slim.Hosts, host)
		}
	}
	addBackend := func(host string, backend *networkingv1.IngressBackend) {
		if backend != nil && backend.Service != nil {
			slim.Backends = append(slim.Backends, records.Backend{Host: host, Service: objectKey{Namespace: ingress.Namespace, Name: backend.Service.Name}})
		}
	}
	addBackend("", ingress.Spec.DefaultBackend)
	for _, rule := range ingress.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			addBackend(rule.Host, &path.Backend)
		}
	}
	slim.Backends = slices.Compact(slim.Backends)
	slices.Sort(slim.Hosts)
	slim.Hosts = slices.Compact(slim.Hosts)
	for _, entry := range ingress.Status.LoadBalancer.Ingress {
		slim.LoadBalancer = appendIngress(slim.LoadBalancer, entry.IP, entry.Hostname)
	}
	return slim, ingress.DeletionTimestamp == nil
}

func slimNodePlace(node *metav1.PartialObjectMetadata) (records.Place, bool) {
	place := records.Place{
		Region: cmp.Or(node.Labels[corev1.LabelTopologyRegion], node.Labels[corev1.LabelFailureDomainBetaRegion]),
		Zone:   cmp.Or(node.Labels[corev1.LabelTopologyZone], node.Labels[corev1.LabelFailureDomainBetaZone]),
	}
	return place, place != records.Place{}
}

func slimNodeAddresses(node *corev1.Node) ([]string, bool) {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	for _, addressType := range []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeInternalIP} {
		var addresses []string
		for _, address := range node.Status.Addresses {
			if address.Type == addressType {
				addresses = appendIP(addresses, address.Address)
			}
		}
		if len(addresses) > 0 {
			return addresses, ready
		}
	}
	return nil, false
}

func appendIngress(entries []v1alpha1.LoadBalancerIngress, ip, hostname string) []v1alpha1.LoadBalancerIngress {
	// Kubernetes has validated the hostname, and allows only lower case.
	if entry := (v1alpha1.LoadBalancerIngress{IP: canonicalIP(ip), Hostname: hostname}); entry != (v1alpha1.LoadBalancerIngress{}) {
		return append(entries, entry)
	}
	return entries
}

func appendIP(ips []string, ip string) []string {
	if ip = canonicalIP(ip); ip != "" {
		return append(ips, ip)
	}
	return ips
}

// canonicalIP reads an address as Kubernetes does, leading zeros included.
func canonicalIP(text string) string {
	if ip := netutils.ParseIPSloppy(text); ip != nil {
		return ip.String()
	}
	return ""
}
