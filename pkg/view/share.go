package view

import (
	"reflect"
	"slices"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// A record's status has an entry for each member, and the history keeps earlier
// versions. These functions let a new version use the memory of the last.

// sharedEndpoints returns the previous endpoints if they are equal.
func sharedEndpoints(endpoints, previous []v1alpha1.Endpoint) []v1alpha1.Endpoint {
	if reflect.DeepEqual(endpoints, previous) {
		return previous
	}
	return slices.Clone(endpoints)
}

// shareStatus takes an object that is not yet served.
func shareStatus(object, previous Object) {
	record, _ := object.(*v1alpha1.ServiceDNSRecord)
	before, _ := previous.(*v1alpha1.ServiceDNSRecord)
	if record == nil || before == nil || len(record.Status.DNS) != len(before.Status.DNS) {
		return
	}
	for i, old := range before.Status.DNS {
		if entry := &record.Status.DNS[i]; entry.Message == old.Message {
			entry.Message = old.Message
		}
	}
	if reflect.DeepEqual(record.Status.DNS, before.Status.DNS) {
		record.Status.DNS = before.Status.DNS
	}
}
