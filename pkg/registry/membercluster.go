package registry

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

func memberKind() kind[*v1alpha1.MemberCluster] {
	type object = *v1alpha1.MemberCluster
	return kind[object]{
		singular:      "membercluster",
		clusterScoped: true,
		newObject:     func() object { return &v1alpha1.MemberCluster{} },
		newList:       func() runtime.Object { return &v1alpha1.MemberClusterList{} },
		table: append(table[object]{
			{name: "State", description: "How current the knowledge of it is.", value: func(m object) string { return string(m.Status.State) }},
			{name: "Region", description: "Its region.", value: func(m object) string { return m.Status.Region }},
			{name: "Zones", description: "Its zones.", value: func(m object) string { return abridge(m.Status.Zones, 3) }},
		}, explanationColumns(func(m object) []metav1.Condition { return m.Status.Conditions })...),
	}
}
