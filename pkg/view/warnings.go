package view

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/warning"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
)

const outOfDate = "this answer may be out of date: "

// warnIfBehind adds a Warning header for an object that rests on old data.
func warnIfBehind(ctx context.Context, object Object) {
	if _, isMember := object.(*v1alpha1.MemberCluster); isMember {
		return
	}
	if fresh := meta.FindStatusCondition(ConditionsOf(object), v1alpha1.ConditionFresh); fresh != nil && fresh.Status == metav1.ConditionFalse {
		warning.AddWarning(ctx, "", outOfDate+fresh.Message)
	}
}

func (v *View) knownClusters() []records.Cluster {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.world.Clusters
}

// warnOfMembers adds a Warning header to a list or watch while a member is behind.
func (r *Resource) warnOfMembers(ctx context.Context, all []records.Cluster) {
	if r == r.view.Domains || r == r.view.MemberClusters {
		return
	}
	clusters := make([]*records.Cluster, len(all))
	for i := range all {
		clusters[i] = &all[i]
	}
	if behind := records.Behind(clusters); behind != "" {
		warning.AddWarning(ctx, "", outOfDate+behind)
	}
}
