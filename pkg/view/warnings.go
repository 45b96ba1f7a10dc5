package view

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/warning"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// warnIfBehind adds a Warning header for an object that rests on old data.
func warnIfBehind(ctx context.Context, object Object) {
	if _, isMember := object.(*v1alpha1.MemberCluster); isMember {
		return
	}
	if fresh := meta.FindStatusCondition(conditionsOf(object), v1alpha1.ConditionFresh); fresh != nil && fresh.Status == metav1.ConditionFalse {
		warning.AddWarning(ctx, "", "this answer may be out of date: "+fresh.Message)
	}
}

// warnOfMembers adds a Warning header to a list or watch while a member is behind.
func (r *Resource) warnOfMembers(ctx context.Context) {
	const shown = 5
	if r == r.view.Domains || r == r.view.MemberClusters {
		return
	}
	r.view.mu.Lock()
	clusters := r.view.world.Clusters
	r.view.mu.Unlock()
	var behind []string
	for _, c := range clusters {
		if c.State != v1alpha1.MemberFresh {
			behind = append(behind, fmt.Sprintf("%s is %s (%s)", c.Name, c.State, c.Problem.Reason))
		}
	}
	if len(behind) > shown {
		behind = append(behind[:shown], fmt.Sprintf("and %d more", len(behind)-shown))
	}
	if len(behind) > 0 {
		warning.AddWarning(ctx, "", "this answer may be out of date: cluster "+strings.Join(behind, ", ")+"; see kubectl describe memberclusters")
	}
}
