package view

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
)

// evaluate returns a copy of an item's object with its status, and changes nothing.
func (v *View) evaluate(it *item) (served Object, result records.Result) {
	served = shallowCopy(it.stored)
	switch object := served.(type) {
	case *v1alpha1.ServiceDNSRecord:
		object.Status, result = records.ForService(object, &v.world, it.memory)
	case *v1alpha1.IngressDNSRecord:
		object.Status, result = records.ForIngress(object, &v.world, it.memory)
	case *v1alpha1.RouteDNSRecord:
		object.Status, result = records.ForRoute(object, &v.world, it.memory)
	case *v1alpha1.DNSEndpoint:
		object.Spec, object.Status, result = records.ForStoredEndpoint(object, &v.world)
	case *v1alpha1.Domain:
		object.Status = records.ForDomain(object, &v.world)
		if v.config.Publishing && object.Namespace == v.config.SystemNamespace {
			object.Status.Conditions = append(object.Status.Conditions, v.deletionsHeld(object))
			result.Inputs = []records.Input{{Kind: records.InputHolds}}
		}
	case *v1alpha1.MemberCluster:
		object.Status = records.ForMember(object, &v.world)
		result.Inputs = []records.Input{{Kind: records.InputClusters}}
	}
	if isDeletedRecord(it.stored) {
		result.Endpoints = nil
	}
	return served, result
}

// compute publishes an item with its status, and the DNSEndpoint of a record.
func (v *View) compute(it *item) {
	served, result := v.evaluate(it)
	shareStatus(served, it.resource.get(it.key))
	result.Endpoints = sharedEndpoints(result.Endpoints, it.endpoints)
	v.setEndpoints(it, result.Endpoints)
	if v.config.Publishing && it.resource != v.Domains && it.resource != v.MemberClusters {
		conditions := conditionsField(served)
		*conditions = append(*conditions, v.published(it))
	}
	v.setResult(it, result)

	v.stampConditions(served, it.resource.get(it.key))
	version := it.resource.publish(it.key, served)
	if it.since == 0 {
		it.since = version
	}
	if kind, prefix := recordKind(served); kind != "" {
		key := v.Endpoints.key(served.GetNamespace(), prefix+served.GetName())
		if served.GetDeletionTimestamp() != nil {
			// Foreground and orphan deletion wait for dependents to go.
			v.Endpoints.unpublish(key)
			return
		}
		v.publishEndpoint(key, &v1alpha1.DNSEndpoint{
			ObjectMeta: records.EndpointMeta(served, kind, prefix),
			Spec:       v1alpha1.DNSEndpointSpec{Endpoints: result.Endpoints},
			Status:     v1alpha1.DNSEndpointStatus{Conditions: ConditionsOf(served)},
		})
	}
}

// withdraw undoes compute.
func (v *View) withdraw(it *item) {
	if kind, prefix := recordKind(it.stored); kind != "" {
		v.Endpoints.unpublish(v.Endpoints.key(it.stored.GetNamespace(), prefix+it.stored.GetName()))
	}
	it.resource.unpublish(it.key)
}

func (v *View) publishEndpoint(key string, endpoint *v1alpha1.DNSEndpoint) {
	generation := v.firstGeneration()
	if previous, ok := v.Endpoints.get(key).(*v1alpha1.DNSEndpoint); ok {
		generation = previous.Generation
		if reflect.DeepEqual(previous.Spec, endpoint.Spec) {
			endpoint.Spec = previous.Spec
		} else {
			generation++
		}
	}
	setGeneration(endpoint, generation)
	v.Endpoints.publish(key, endpoint)
}

// firstGeneration is above any generation of an earlier epoch. It stays below
// 2^53, as clients that read JSON numbers into floats must see each step.
func (v *View) firstGeneration() int64 {
	return int64(v.version>>epochShift) << 22
}

func setGeneration(endpoint *v1alpha1.DNSEndpoint, generation int64) {
	endpoint.Generation, endpoint.Status.ObservedGeneration = generation, generation
	endpoint.Status.Conditions = slices.Clone(endpoint.Status.Conditions)
	for i := range endpoint.Status.Conditions {
		endpoint.Status.Conditions[i].ObservedGeneration = generation
	}
}

func (v *View) stampConditions(object, previous Object) {
	conditions := ConditionsOf(object)
	for i := range conditions {
		c := &conditions[i]
		c.ObservedGeneration = object.GetGeneration()
		if before := meta.FindStatusCondition(ConditionsOf(previous), c.Type); before != nil && before.Status == c.Status {
			c.LastTransitionTime = before.LastTransitionTime
		} else {
			c.LastTransitionTime = metav1.NewTime(v.world.Now.Truncate(time.Second))
		}
	}
}

func (v *View) domain(name string) *v1alpha1.Domain {
	if it := v.Domains.items[v.Domains.key(v.config.SystemNamespace, name)]; it != nil {
		return it.stored.(*v1alpha1.Domain)
	}
	return nil
}

func isDeletedRecord(object Object) bool {
	kind, _ := recordKind(object)
	return kind != "" && object.GetDeletionTimestamp() != nil
}
