package view

import (
	"context"
	"maps"
	"slices"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
)

// DomainInUse reports whether a record names a Domain of the system namespace.
func (v *View) DomainInUse(name string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flush()
	return len(v.dependents[records.Input{Kind: records.InputDomain, Name: name}]) > 0
}

// SettleDomains gives each Domain in effect the finalizer that keeps it while it
// is in use, and takes that from deleted ones that are not.
func (v *View) SettleDomains(ctx context.Context) error {
	domains, err := v.Domains.Stored(ctx)
	if err != nil {
		return err
	}
	for _, domain := range domains {
		inEffect, deleted := domain.GetNamespace() == v.config.SystemNamespace, domain.GetDeletionTimestamp() != nil
		finalizers := domain.GetFinalizers()
		at := slices.Index(finalizers, v1alpha1.DomainInUseFinalizer)
		var changed Object
		switch {
		case inEffect && !deleted && at < 0:
			changed = withFinalizers(domain, slices.Concat(finalizers, []string{v1alpha1.DomainInUseFinalizer}))
		case !deleted || at < 0 || (inEffect && v.DomainInUse(domain.GetName())):
			continue
		case len(finalizers) > 1:
			changed = withFinalizers(domain, slices.Concat(finalizers[:at], finalizers[at+1:]))
		default:
			// Ours was the last, so the Domain goes.
		}
		if err := v.Domains.Replace(ctx, domain, changed); err != nil {
			return err
		}
	}
	return nil
}

func withFinalizers(object Object, finalizers []string) Object {
	changed := shallowCopy(object)
	changed.SetFinalizers(finalizers)
	return changed
}

// systemDomains returns the Domains in effect, sorted by name.
func (v *View) systemDomains() (domains []*v1alpha1.Domain) {
	for _, key := range slices.Sorted(maps.Keys(v.Domains.items)) {
		if domain := v.Domains.items[key].stored.(*v1alpha1.Domain); domain.Namespace == v.config.SystemNamespace {
			domains = append(domains, domain)
		}
	}
	return domains
}

func (v *View) updateRules() {
	v.world.Rules, v.rulesDirty = records.NewRules(v.systemDomains(), v.config.RequireDomain), false
	// All that read the rules are dirty now, so none is left with a result from before the labels.
	_, v.labelsKnown = v.world.NamespaceLabels("")
}

// lacksLabels is true while it is unknown whom a Domain's selector allows.
func (v *View) lacksLabels() bool {
	return v.world.Rules.NeedLabels && !v.labelsKnown
}

// Forbids says why a namespace may not publish a name, if it may not.
func (v *View) Forbids(namespace, name string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flush()
	return v.world.Forbids(namespace, name)
}
