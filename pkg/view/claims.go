package view

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/records"
	"github.com/mcdns/mcdns/pkg/store"
)

// claimant is an item that has claimed a name since a revision of the store.
type claimant struct {
	item  *item
	since int64
	// yields is set if the name comes from a route, not from a spec.
	yields bool
}

func claimedSince(claims *store.Claims, revision int64, ground string) int64 {
	if claims == nil {
		return revision
	}
	since, excepted := claims.Except[ground]
	if !excepted {
		since = claims.Since
	}
	// After a restore, a kube store's revisions can be lower than those it holds.
	return min(cmp.Or(since, revision), revision)
}

// inheritClaims dates the claims of a new version of an object: those that it
// had keep their age, and new ones date from this write.
func inheritClaims(object Object, previous current) *store.Claims {
	if previous.stored == nil {
		return nil
	}
	had := records.Grounds(previous.stored)
	dates, counts := map[string]int64{}, map[int64]int{}
	claims := &store.Claims{Except: map[string]int64{}}
	for _, ground := range records.Grounds(object) {
		var since int64
		if _, found := slices.BinarySearch(had, ground); found {
			since = claimedSince(previous.claimedAt, previous.revision, ground)
		}
		dates[ground] = since
		// The commonest date is stored once.
		if counts[since]++; counts[since] > counts[claims.Since] {
			claims.Since = since
		}
	}
	if len(dates) == 0 {
		return nil
	}
	for ground, since := range dates {
		if since != claims.Since {
			claims.Except[ground] = since
		}
	}
	return claims
}

// setClaims replaces an item's claims, and marks the items that win or lose a name by that.
func (v *View) setClaims(it *item, claims []records.Claim) {
	dates := make(map[string]int64, len(claims))
	var claimed []string
	yields := len(claims) > 0 && claims[0].Ground == records.RouteGround
	for _, claim := range claims {
		since := claimedSince(it.claimedAt, it.revision, claim.Ground)
		if earlier, repeated := dates[claim.Name]; repeated {
			since = min(since, earlier)
		} else {
			claimed = append(claimed, claim.Name)
		}
		dates[claim.Name] = since
	}
	for _, name := range it.claimed {
		if _, stays := dates[name]; !stays {
			v.setClaim(name, claimant{item: it})
		}
	}
	for name, since := range dates {
		v.setClaim(name, claimant{item: it, since: since, yields: yields})
	}
	// The old strings are those that the queues hold.
	if !slices.Equal(it.claimed, claimed) {
		it.claimed = claimed
	}
}

// setClaim withdraws the claim if it has no date.
func (v *View) setClaim(name string, c claimant) {
	if slices.Contains(v.claimants[name], c) {
		return
	}
	before := v.owner(name)
	queue := slices.DeleteFunc(v.claimants[name], func(other claimant) bool { return other.item == c.item })
	if c.since != 0 {
		queue = append(queue, c)
	}
	slices.SortFunc(queue, func(a, b claimant) int {
		switch {
		case a.yields == b.yields:
			return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.item.key, b.item.key))
		case a.yields:
			return 1
		default:
			return -1
		}
	})
	if v.claimants[name] = queue; len(queue) == 0 {
		delete(v.claimants, name)
	}
	if v.owner(name) != before {
		for _, other := range queue {
			v.markDirty(other.item)
		}
	}
}

func (v *View) owner(name string) *item {
	if queue := v.claimants[name]; len(queue) > 0 {
		return queue[0].item
	}
	return nil
}

func (v *View) rival(object metav1.Object, name string) (records.Owner, bool) {
	it := v.owner(name)
	if it == nil {
		return records.Owner{}, false
	}
	owner := records.Owner{Kind: KindOf(it.stored), Namespace: it.stored.GetNamespace(), Name: it.stored.GetName()}
	return owner, owner != records.Owner{Kind: KindOf(object.(Object)), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Rival returns the owner of a name, if that is another object than the given one and would not yield to it.
func (v *View) Rival(object Object, name string) (records.Owner, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.flush()
	if queue := v.claimants[name]; len(queue) > 0 && queue[0].yields {
		return records.Owner{}, false
	}
	return v.rival(object, name)
}
