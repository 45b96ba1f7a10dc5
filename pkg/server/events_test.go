package server

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/view"
)

func TestEventsAreFewAndTelling(t *testing.T) {
	recorder := record.NewFakeRecorder(1000)
	a := &announcer{recorder: recorder, records: flowcontrol.NewTokenBucketPassiveRateLimiter(1e-9, 3)}
	recordWith := func(conditionType string, status metav1.ConditionStatus, reason, message string) *v1alpha1.ServiceDNSRecord {
		return &v1alpha1.ServiceDNSRecord{Status: v1alpha1.ServiceDNSRecordStatus{Conditions: []metav1.Condition{
			{Type: conditionType, Status: status, Reason: reason, Message: message},
		}}}
	}
	both, one := recordWith("Ready", "True", "Serving", "a, b"), recordWith("Ready", "True", "Serving", "a")
	none := recordWith("Ready", "False", "NoServingCluster", "none")
	pending, published := recordWith("Published", "Unknown", "Pending", ""), recordWith("Published", "True", "Published", "")
	for _, step := range [][2]view.Object{{nil, both}, {both, both}, {published, pending}, {pending, published}, {both, one}, {one, none}, {none, one}, {one, none}} {
		a.changed(step[0], step[1])
	}
	lost := &v1alpha1.MemberCluster{Status: v1alpha1.MemberClusterStatus{Conditions: []metav1.Condition{{Type: "Fresh", Status: "False", Reason: "Unreachable", Message: "silent"}}}}
	a.changed(&v1alpha1.MemberCluster{Status: v1alpha1.MemberClusterStatus{Conditions: []metav1.Condition{{Type: "Fresh", Status: "True"}}}}, lost)

	close(recorder.Events)
	var events []string
	for event := range recorder.Events {
		events = append(events, event)
	}
	assert.Equal(t, []string{"Normal Serving a", "Warning NoServingCluster none", "Normal Serving a", "Warning Unreachable silent"}, events)
}
