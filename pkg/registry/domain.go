package registry

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/validation"
)

func domainKind() kind[*v1alpha1.Domain] {
	type object = *v1alpha1.Domain
	conditions := func(d object) []metav1.Condition { return d.Status.Conditions }
	return kind[object]{
		singular:   "domain",
		newObject:  func() object { return &v1alpha1.Domain{} },
		newList:    func() runtime.Object { return &v1alpha1.DomainList{} },
		copyStatus: func(to, from object) { to.Status = from.Status },
		sameSpec:   func(a, b object) bool { return a.Domain == b.Domain && a.NameServer == b.NameServer },
		validate:   validation.ValidateDomain,
		table: append(table[object]{
			{name: "Domain", description: "The DNS domain.", value: func(d object) string { return d.Domain }},
			{name: "Name Server", description: "Its name server.", wide: true, value: func(d object) string { return d.NameServer }},
			statusColumn(v1alpha1.ConditionReady, conditions),
		}, explanationColumns(conditions)...),
	}
}
