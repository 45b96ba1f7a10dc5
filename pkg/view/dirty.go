package view

import (
	"slices"
	"time"

	"github.com/mcdns/mcdns/pkg/records"
)

func (v *View) markDependents(input records.Input) {
	v.clustersDirty = v.clustersDirty || input.Kind == records.InputClusters
	v.rulesDirty = v.rulesDirty || input.Kind == records.InputRules
	for it := range v.dependents[input] {
		it.claimsDirty = it.claimsDirty || bearsOnClaims(input.Kind) || it.resource == v.RouteRecords
		v.markDirty(it)
	}
}

// bearsOnClaims holds for all kinds of object. A route's hostnames can follow any input.
func bearsOnClaims(kind records.InputKind) bool {
	return kind == records.InputDomain || kind == records.InputRules || kind == records.InputNamespace
}

func (v *View) updateClusters() {
	// In this order, a member that has just been found is never missed.
	v.discovering = v.config.Members.Discovering()
	before := v.world.Clusters
	if v.world.Clusters, v.clustersDirty = v.config.Members.Clusters(), false; !records.SamePlaces(before, v.world.Clusters) {
		for it := range v.dependents[records.Input{Kind: records.InputClusters}] {
			it.claimsDirty = true
		}
	}
}

func (v *View) markDirty(it *item) {
	if !it.dirty {
		it.dirty = true
		v.dirty = append(v.dirty, it)
	}
}

// flush computes whatever is dirty, and then shows the result in Names at once:
// a name that passes from one owner to another is never missing.
func (v *View) flush() {
	v.takeWrites()
	v.computeDirty()
	if !v.warm && v.storeRevision > 0 {
		if v.warm = v.awaited() == "" || !v.world.Now.Before(v.warmBy); v.warm {
			v.startTimers()
		}
	}
	v.commitNames()
}

// startTimers computes the records whose memory was left as it was until every member had been read.
func (v *View) startTimers() {
	for it := range v.dependents[records.Input{Kind: records.InputClusters}] {
		if it.timed {
			v.markDirty(it)
		}
	}
	v.computeDirty()
}

func (v *View) computeDirty() {
	v.world.Now = v.config.Clock.Now()
	if !v.nextExpiry.IsZero() && !v.world.Now.Before(v.nextExpiry) {
		v.markExpired()
	}
	if v.clustersDirty {
		v.updateClusters()
	}
	if v.rulesDirty {
		v.updateRules()
	}
	// Owners are settled first, so that no two objects end up with one name.
	for i := 0; i < len(v.dirty); i++ {
		if it := v.dirty[i]; it.dirty && it.claimsDirty {
			it.claimsDirty = false
			v.setClaims(it, records.Claims(it.stored, &v.world, it.memory))
		}
	}
	for i := 0; i < len(v.dirty); i++ {
		if it := v.dirty[i]; it.dirty {
			it.dirty = false
			v.compute(it)
			v.computations++
		}
	}
	clear(v.dirty)
	v.dirty = v.dirty[:0]
	for _, it := range v.forgetful {
		v.setClaims(it, records.Claims(it.stored, &v.world, it.memory))
	}
	if v.forgetful = nil; len(v.dirty) > 0 {
		v.computeDirty()
	}
}

func (v *View) markExpired() {
	v.nextExpiry = time.Time{}
	if !v.warm && v.world.Now.Before(v.warmBy) {
		v.expireAt(v.warmBy)
	}
	for it, expires := range v.expiring {
		if v.world.Now.Before(expires) {
			v.expireAt(expires)
		} else {
			v.markDirty(it)
		}
	}
}

func (v *View) expireAt(expires time.Time) {
	if v.nextExpiry.IsZero() || expires.Before(v.nextExpiry) {
		v.nextExpiry = expires
		v.wakePump()
	}
}

// setResult keeps what an item's next computation needs, and what triggers it.
func (v *View) setResult(it *item, result records.Result) {
	// A route's hostname is claimed for as long as it is remembered.
	if it.resource == v.RouteRecords && len(result.Memory) < len(it.memory) && it.resource.items[it.key] == it {
		v.forgetful = append(v.forgetful, it)
	}
	if it.timed = result.Timed; v.warm || !it.timed {
		it.memory = result.Memory
	}
	if result.Expires.IsZero() {
		delete(v.expiring, it)
	} else {
		v.expiring[it] = result.Expires
		v.expireAt(result.Expires)
	}
	switch {
	case result.Pending && !it.pending:
		v.pendingItems++
	case !result.Pending && it.pending:
		v.pendingItems--
	}
	it.pending = result.Pending

	if slices.Equal(it.inputs, result.Inputs) {
		return
	}
	// An input that stays is never seen as unwanted, or its lookup would start over.
	for _, input := range it.inputs {
		delete(v.dependents[input], it)
	}
	for _, input := range result.Inputs {
		if v.dependents[input] == nil {
			v.dependents[input] = map[*item]struct{}{}
			v.want(input, true)
		}
		v.dependents[input][it] = struct{}{}
	}
	for _, input := range it.inputs {
		if len(v.dependents[input]) == 0 {
			delete(v.dependents, input)
			v.want(input, false)
		}
	}
	it.inputs = result.Inputs
}

// want starts or stops the observations that are made only on demand.
func (v *View) want(input records.Input, wanted bool) {
	switch input.Kind {
	case records.InputHostname:
		v.config.Resolver.Track(input.Name, wanted)
	case records.InputProbe:
		v.config.Prober.Track(input.Name, wanted)
	case records.InputGatewayAPI:
		v.config.Members.WantGatewayAPI(wanted)
	case records.InputNodeAddresses:
		v.config.Members.WantNodeAddresses(wanted)
	default:
	}
}
