package records

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// GatewayAPI reads a member's routes and Gateways from memory.
type GatewayAPI interface {
	Route(kind v1alpha1.RouteKind, namespace, name string) (Route, bool)
	Gateway(namespace, name string) (Gateway, bool)
	ListenerSet(namespace, name string) (ListenerSet, bool)
}

// Route is what matters of an HTTPRoute or a GRPCRoute. Hostnames are canonical.
type Route struct {
	Hostnames []string
	Parents   []Parent
	Backends  []types.NamespacedName
}

// Parent is a route's reference to a Gateway or a ListenerSet, or to some of its listeners.
type Parent struct {
	Name          types.NamespacedName
	IsListenerSet bool
	Section       string
	Port          int32
	Accepted      bool
}

// Gateway is what matters of one.
type Gateway struct {
	Programmed bool
	Addresses  []v1alpha1.LoadBalancerIngress
	Listeners  []Listener
}

// ListenerSet adds listeners to a Gateway.
type ListenerSet struct {
	Gateway   types.NamespacedName
	Accepted  bool
	Listeners []Listener
}

// Listener is one that takes HTTP or HTTPS.
type Listener struct {
	Name, Hostname string
	Port           int32
	// Kinds is empty for all.
	Kinds                 []v1alpha1.RouteKind
	SameNamespace, Faulty bool
}

// attachment is a route on one listener.
type attachment struct {
	gateway Gateway
	// hostnames is empty if any will do.
	hostnames []string
	accepted  bool
	// fault says why it carries no traffic, if so.
	fault string
}

func attach(api GatewayAPI, kind v1alpha1.RouteKind, namespace string, route Route) (attachments []attachment) {
	for _, parent := range route.Parents {
		set := parent.listeners(api)
		gateway, _ := api.Gateway(set.Gateway.Namespace, set.Gateway.Name)
		for _, l := range set.Listeners {
			hostnames, overlap := narrow(route.Hostnames, l.Hostname)
			if !overlap || cmp.Or(parent.Section, l.Name) != l.Name || cmp.Or(parent.Port, l.Port) != l.Port ||
				(l.SameNamespace && namespace != parent.Name.Namespace) || (len(l.Kinds) > 0 && !slices.Contains(l.Kinds, kind)) {
				continue
			}
			a := attachment{gateway: gateway, hostnames: hostnames, accepted: parent.Accepted}
			switch name := "Gateway " + set.Gateway.String(); {
			case !parent.Accepted:
				a.fault = parent.String() + " has not accepted it"
			case !set.Accepted:
				a.fault = name + " has not accepted " + parent.String()
			case !gateway.Programmed:
				a.fault = name + " is not programmed"
			case l.Faulty:
				a.fault = "listener " + l.Name + " of " + parent.String() + " has a fault"
			case len(gateway.Addresses) == 0:
				a.fault = name + " has no address"
			}
			attachments = append(attachments, a)
		}
	}
	return attachments
}

func (p Parent) String() string {
	if p.IsListenerSet {
		return "ListenerSet " + p.Name.String()
	}
	return "Gateway " + p.Name.String()
}

// listeners gives a Gateway's own listeners the form of a set.
func (p Parent) listeners(api GatewayAPI) ListenerSet {
	if p.IsListenerSet {
		set, _ := api.ListenerSet(p.Name.Namespace, p.Name.Name)
		return set
	}
	gateway, _ := api.Gateway(p.Name.Namespace, p.Name.Name)
	return ListenerSet{Gateway: p.Name, Accepted: true, Listeners: gateway.Listeners}
}

// narrow returns the hostnames that a route and a listener have in common.
func narrow(hostnames []string, listener string) (common []string, overlap bool) {
	if listener == "" {
		return hostnames, true
	}
	if len(hostnames) == 0 {
		return []string{listener}, true
	}
	for _, hostname := range hostnames {
		if covers(listener, hostname) {
			common = append(common, hostname)
		} else if covers(hostname, listener) {
			common = append(common, listener)
		}
	}
	return common, len(common) > 0
}

// covers has the Gateway API's wildcards, which stand for one label or more.
func covers(pattern, host string) bool {
	suffix, isWildcard := strings.CutPrefix(pattern, "*")
	return pattern == host || (isWildcard && strings.HasSuffix(host, suffix))
}

func (a attachment) takes(host string) bool {
	return len(a.hostnames) == 0 || slices.ContainsFunc(a.hostnames, func(pattern string) bool { return covers(pattern, host) })
}
