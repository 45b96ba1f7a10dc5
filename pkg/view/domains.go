package view

import (
	"context"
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
		at := slices.Index(domain.GetFinalizers(), v1alpha1.DomainInUseFinalizer)
		changed := domain.DeepCopyObject().(Object)
		switch {
		case inEffect && !deleted && at < 0:
			changed.SetFinalizers(append(changed.GetFinalizers(), v1alpha1.DomainInUseFinalizer))
		case !deleted || at < 0 || (inEffect && v.DomainInUse(domain.GetName())):
			continue
		case len(domain.GetFinalizers()) == 1:
			changed = nil
		default:
			changed.SetFinalizers(slices.Delete(changed.GetFinalizers(), at, at+1))
		}
		if err := v.Domains.Replace(ctx, domain, changed); err != nil {
			return err
		}
	}
	return nil
}
