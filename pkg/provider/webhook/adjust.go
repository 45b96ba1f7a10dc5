package webhook

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/provider"
)

// ttl is what was written, and what the provider made of it, which is negative until it has been read.
type ttl struct{ asked, stored v1alpha1.TTL }

func (w *webhook) noteTTL(e endpoint) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if known := w.ttls[e.place()]; known.stored != e.RecordTTL {
		w.ttls[e.place()] = ttl{asked: e.RecordTTL, stored: -1}
	}
}

// learnTTLs finds those that a provider changed without saying so in its
// adjustments. Each scan would write them again.
func (w *webhook) learnTTLs(listed []endpoint) {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed := map[place]ttl{}
	for _, e := range listed {
		known, written := w.ttls[e.place()]
		if known.stored < 0 {
			known.stored = e.RecordTTL
		}
		if written && known.stored != known.asked {
			changed[e.place()] = known
		}
	}
	w.ttls = changed
}

func (w *webhook) Adjust(ctx context.Context, _ provider.Zone, sets []provider.RecordSet) ([]provider.RecordSet, map[string]error, error) {
	w.mu.Lock()
	f := w.filter
	w.mu.Unlock()
	unsupported := map[string]error{}
	var asked, answered []endpoint
	for _, set := range sets {
		switch e, err := toEndpoint(set); {
		case provider.Knows(set, w.Settings...) != nil:
			unsupported[set.Name] = fmt.Errorf("%w, or list it in --webhook-provider-settings if the webhook honours it", provider.Knows(set, w.Settings...))
		case !f.allows(set.Name):
			unsupported[set.Name] = errors.New("the webhook's domain filter leaves it out")
		case err != nil:
			unsupported[set.Name] = err
		default:
			asked = append(asked, e)
		}
	}
	if len(asked) == 0 {
		return nil, unsupported, nil
	}
	if _, err := call(ctx, w, "/adjustendpoints", &asked, &answered); err != nil {
		return nil, nil, err
	}
	kept := map[place]endpoint{}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, e := range answered {
		if known := w.ttls[e.place()]; known.asked == e.RecordTTL && known.stored >= 0 {
			answered[i].RecordTTL = known.stored
		}
		kept[e.place()] = e
	}
	for _, e := range asked {
		after, stays := kept[e.place()]
		if !stays || len(after.Targets) == 0 {
			unsupported[e.DNSName] = fmt.Errorf("the webhook drops or changes its %s record: see its log", e.RecordType)
		}
		for _, setting := range e.ProviderSpecific {
			if !slices.ContainsFunc(after.ProviderSpecific, func(p v1alpha1.ProviderSpecificProperty) bool { return p.Name == setting.Name }) {
				unsupported[e.DNSName] = fmt.Errorf("the webhook drops the setting %.100q: remove it", setting.Name)
			}
		}
	}
	return setsOf(answered), unsupported, nil
}
