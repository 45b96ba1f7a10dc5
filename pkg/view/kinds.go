package view

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// recordKind returns the kind of a record and the name prefix of its
// DNSEndpoint, or nothing for other objects.
func recordKind(object Object) (kind, endpointPrefix string) {
	switch object.(type) {
	case *v1alpha1.ServiceDNSRecord:
		return "ServiceDNSRecord", v1alpha1.ServiceEndpointPrefix
	case *v1alpha1.IngressDNSRecord:
		return "IngressDNSRecord", v1alpha1.IngressEndpointPrefix
	case *v1alpha1.RouteDNSRecord:
		return "RouteDNSRecord", v1alpha1.RouteEndpointPrefix
	default:
		return "", ""
	}
}

// ConditionsOf returns the conditions in an object's status.
func ConditionsOf(object Object) []metav1.Condition {
	if conditions := conditionsField(object); conditions != nil {
		return *conditions
	}
	return nil
}

func conditionsField(object Object) *[]metav1.Condition {
	switch object := object.(type) {
	case *v1alpha1.ServiceDNSRecord:
		return &object.Status.Conditions
	case *v1alpha1.IngressDNSRecord:
		return &object.Status.Conditions
	case *v1alpha1.RouteDNSRecord:
		return &object.Status.Conditions
	case *v1alpha1.DNSEndpoint:
		return &object.Status.Conditions
	case *v1alpha1.Domain:
		return &object.Status.Conditions
	case *v1alpha1.MemberCluster:
		return &object.Status.Conditions
	default:
		return nil
	}
}

// storedPart returns a copy of an object without what the view adds to it.
func storedPart(object Object) Object {
	stored := shallowCopy(object)
	stored.SetResourceVersion("")
	stored.SetSelfLink("")
	stored.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	switch stored := stored.(type) {
	case *v1alpha1.ServiceDNSRecord:
		stored.Status = v1alpha1.ServiceDNSRecordStatus{}
	case *v1alpha1.IngressDNSRecord:
		stored.Status = v1alpha1.IngressDNSRecordStatus{}
	case *v1alpha1.RouteDNSRecord:
		stored.Status = v1alpha1.RouteDNSRecordStatus{}
	case *v1alpha1.DNSEndpoint:
		stored.Status = v1alpha1.DNSEndpointStatus{}
	case *v1alpha1.Domain:
		stored.Status = v1alpha1.DomainStatus{}
	case *v1alpha1.MemberCluster:
		stored.Status = v1alpha1.MemberClusterStatus{}
	}
	return stored
}

// shallowCopy shares an object's slices and maps. It is enough for setting a
// resourceVersion, and for encoders, which set the kind in place.
func shallowCopy(object Object) Object {
	clone := reflect.New(reflect.TypeOf(object).Elem())
	clone.Elem().Set(reflect.ValueOf(object).Elem())
	return clone.Interface().(Object)
}

// copyInto makes out a deep copy of object, or the zero value if that is nil.
func copyInto(out runtime.Object, object Object) {
	switch {
	case out == nil:
	case object == nil:
		reflect.ValueOf(out).Elem().SetZero()
	default:
		reflect.ValueOf(out).Elem().Set(reflect.ValueOf(object.DeepCopyObject()).Elem())
	}
}

// KindOf returns an object's kind, which is not set in what the view holds.
func KindOf(object Object) string {
	return reflect.TypeOf(object).Elem().Name()
}
