package fleet

import (
	"context"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"
	applydiscovery "k8s.io/client-go/applyconfigurations/discovery/v1"
	applynetworking "k8s.io/client-go/applyconfigurations/networking/v1"
	applyrbac "k8s.io/client-go/applyconfigurations/rbac/v1"
)

func applyOptions() metav1.ApplyOptions {
	return metav1.ApplyOptions{FieldManager: "fleet", Force: true}
}

// CreateNamespace creates a namespace if it is missing.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	_, err := c.Client.CoreV1().Namespaces().Apply(ctx, applycore.Namespace(name), applyOptions())
	return err
}

// Bind gives a user a ClusterRole.
func (c *Cluster) Bind(ctx context.Context, role, user string) error {
	_, err := c.Client.RbacV1().ClusterRoleBindings().Apply(ctx, applyrbac.ClusterRoleBinding(role+":"+user).
		WithRoleRef(applyrbac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName(role)).
		WithSubjects(applyrbac.Subject().WithKind(rbacv1.UserKind).WithName(user)), applyOptions())
	return err
}

// SetTopology makes a Node in each zone, named as the zone.
func (c *Cluster) SetTopology(ctx context.Context, region string, zones ...string) error {
	for _, zone := range zones {
		if err := c.SetNode(ctx, zone, map[string]string{corev1.LabelTopologyRegion: region, corev1.LabelTopologyZone: zone}); err != nil {
			return err
		}
	}
	return nil
}

// SetNode makes a Node, or sets its labels.
func (c *Cluster) SetNode(ctx context.Context, name string, labels map[string]string) error {
	_, err := c.Client.CoreV1().Nodes().Apply(ctx, applycore.Node(name).WithLabels(labels), applyOptions())
	return err
}

// SetNodeStatus sets a Node's readiness and addresses.
func (c *Cluster) SetNodeStatus(ctx context.Context, name string, ready corev1.ConditionStatus, addresses map[corev1.NodeAddressType]string) error {
	status := applycore.NodeStatus().WithConditions(applycore.NodeCondition().WithType(corev1.NodeReady).WithStatus(ready))
	for addressType, address := range addresses {
		status.WithAddresses(applycore.NodeAddress().WithType(addressType).WithAddress(address))
	}
	_, err := c.Client.CoreV1().Nodes().ApplyStatus(ctx, applycore.Node(name).WithStatus(status), applyOptions())
	return err
}

// SetService makes or changes a Service of type LoadBalancer with one endpoint.
// Its addresses are IPs or hostnames.
func (c *Cluster) SetService(ctx context.Context, namespace, name string, ready bool, addresses ...string) error {
	if _, err := c.Client.CoreV1().Services(namespace).Apply(ctx, applycore.Service(name, namespace).WithSpec(
		applycore.ServiceSpec().WithType(corev1.ServiceTypeLoadBalancer).WithAllocateLoadBalancerNodePorts(false).
			WithPorts(applycore.ServicePort().WithPort(80).WithProtocol(corev1.ProtocolTCP))), applyOptions()); err != nil {
		return err
	}
	if err := c.SetReady(ctx, namespace, name, ready); err != nil {
		return err
	}
	return c.SetAddresses(ctx, namespace, name, addresses...)
}

// SetAddresses sets a Service's status.loadBalancer.
func (c *Cluster) SetAddresses(ctx context.Context, namespace, name string, addresses ...string) error {
	balancer := applycore.LoadBalancerStatus()
	for _, address := range addresses {
		if isIP(address) {
			balancer.WithIngress(applycore.LoadBalancerIngress().WithIP(address))
		} else {
			balancer.WithIngress(applycore.LoadBalancerIngress().WithHostname(address))
		}
	}
	_, err := c.Client.CoreV1().Services(namespace).ApplyStatus(ctx,
		applycore.Service(name, namespace).WithStatus(applycore.ServiceStatus().WithLoadBalancer(balancer)), applyOptions())
	return err
}

// SetReady sets the readiness of a Service's one endpoint.
func (c *Cluster) SetReady(ctx context.Context, namespace, service string, ready bool) error {
	_, err := c.Client.DiscoveryV1().EndpointSlices(namespace).Apply(ctx, applydiscovery.EndpointSlice(service+"-1", namespace).
		WithLabels(map[string]string{discoveryv1.LabelServiceName: service}).
		WithAddressType(discoveryv1.AddressTypeIPv4).
		WithEndpoints(applydiscovery.Endpoint().WithAddresses("10.244.0.1").
			WithConditions(applydiscovery.EndpointConditions().WithReady(ready))), applyOptions())
	return err
}

// Ingress describes an Ingress and its status.
type Ingress struct {
	Namespace, Name, Class string
	Hosts, Addresses       []string
}

// SetIngress makes or changes an Ingress.
func (c *Cluster) SetIngress(ctx context.Context, ingress Ingress) error {
	spec := applynetworking.IngressSpec().WithDefaultBackend(applynetworking.IngressBackend().WithService(
		applynetworking.IngressServiceBackend().WithName("web").WithPort(applynetworking.ServiceBackendPort().WithNumber(80))))
	if ingress.Class != "" {
		spec.WithIngressClassName(ingress.Class)
	}
	for _, host := range ingress.Hosts {
		spec.WithRules(applynetworking.IngressRule().WithHost(strings.ToLower(host)))
	}
	client := c.Client.NetworkingV1().Ingresses(ingress.Namespace)
	object, err := client.Apply(ctx, applynetworking.Ingress(ingress.Name, ingress.Namespace).WithSpec(spec), applyOptions())
	if err != nil {
		return err
	}
	object.Status.LoadBalancer.Ingress = nil
	for _, address := range ingress.Addresses {
		entry := networkingv1.IngressLoadBalancerIngress{Hostname: address}
		if isIP(address) {
			entry = networkingv1.IngressLoadBalancerIngress{IP: address}
		}
		object.Status.LoadBalancer.Ingress = append(object.Status.LoadBalancer.Ingress, entry)
	}
	_, err = client.UpdateStatus(ctx, object, metav1.UpdateOptions{})
	return err
}

func isIP(address string) bool {
	_, err := netip.ParseAddr(address)
	return err == nil
}
