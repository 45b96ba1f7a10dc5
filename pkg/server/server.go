// Package server wires the parts of mcdns together.
package server

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/utils/clock"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/lookup"
	"github.com/mcdns/mcdns/pkg/member"
	"github.com/mcdns/mcdns/pkg/records"
	"github.com/mcdns/mcdns/pkg/registry"
	"github.com/mcdns/mcdns/pkg/replica"
	"github.com/mcdns/mcdns/pkg/store"
	"github.com/mcdns/mcdns/pkg/view"
)

const (
	staleAfter  = 5 * time.Second
	warmUpLimit = 30 * time.Second
)

// Config holds what a server is made from.
type Config struct {
	API             *genericapiserver.RecommendedConfig
	Store           store.Store
	Members         []member.Access
	SystemNamespace string
	// Resolver is HOST:PORT, or empty for the system's.
	Resolver string
	// InitialDomain, if set, is created if it is missing.
	InitialDomain *v1alpha1.Domain
}

// Run serves until ctx ends or a part fails.
func Run(ctx context.Context, config Config) error {
	var v *view.View
	observe := func(inputs ...records.Input) { v.Observe(inputs...) }

	members, err := member.NewSet(member.Config{Members: config.Members, StaleAfter: staleAfter}, observe)
	if err != nil {
		return err
	}
	lookups := lookup.NewTracker(config.Resolver, observe)
	defer lookups.Stop()
	v = view.New(view.Config{
		Store: config.Store, Members: members, Resolver: lookups, Clock: clock.RealClock{},
		SystemNamespace: config.SystemNamespace, WarmUpLimit: warmUpLimit,
	})

	api, err := config.API.Complete().New("mcdns", genericapiserver.NewEmptyDelegate())
	if err != nil {
		return err
	}
	if err := api.InstallAPIGroups(registry.Groups(v)...); err != nil {
		return err
	}

	// The parts outlive the API, which needs them for its last requests.
	partsCtx, stopParts := context.WithCancel(context.WithoutCancel(ctx))
	parts, partsCtx := errgroup.WithContext(partsCtx)
	parts.Go(func() error { return store.Follow(partsCtx, config.Store, v.Apply) })
	parts.Go(func() error { members.Run(partsCtx); return nil })
	parts.Go(func() error { v.Run(partsCtx); return nil })
	parts.Go(func() error { return serveTerms(partsCtx, config, v) })
	parts.Go(func() error {
		defer stopParts()
		apiCtx, stopAPI := context.WithCancel(partsCtx)
		defer stopAPI()
		defer context.AfterFunc(ctx, stopAPI)()
		// A store that cannot be read must stop the start before anything is served.
		if _, err := v.Domains.Stored(apiCtx); err != nil {
			// Cancelled: if a part failed, it has the error.
			return nil
		}
		prepared := api.PrepareRun()
		unpublishExternalDNS(api)
		return prepared.RunWithContext(apiCtx)
	})
	return parts.Wait()
}

// serveTerms keeps the view active, under a new epoch whenever it needs one.
func serveTerms(ctx context.Context, config Config, v *view.View) error {
	defer v.Deactivate()
	for {
		ended, err := beginTerm(ctx, config, v)
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("writing to the store: %w", err)
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil
		}
	}
}

func beginTerm(ctx context.Context, config Config, v *view.View) (<-chan struct{}, error) {
	if err := registerMembers(ctx, v.MemberClusters, config.Members); err != nil {
		return nil, err
	}
	if config.InitialDomain != nil {
		if err := v.Domains.CreateIfMissing(ctx, config.InitialDomain); err != nil {
			return nil, err
		}
	}
	epoch, revision, err := replica.ClaimEpoch(ctx, config.Store)
	if err != nil {
		return nil, err
	}
	return v.Activate(ctx, epoch, revision)
}
