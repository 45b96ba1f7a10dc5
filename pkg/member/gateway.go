package member

import (
	"context"
	"sync"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
)

// gatewayCache holds a member's routes and Gateways while a record wants them. Its
// health is its own: a member that forbids them is still Fresh for all else.
type gatewayCache struct {
	mu       sync.RWMutex
	health   *health
	gateways *table[records.Gateway]
	sets     *table[records.ListenerSet]
	routes   map[v1alpha1.RouteKind]*table[records.Route]
}

func newGatewayCache(h *health) *gatewayCache {
	g := &gatewayCache{health: h}
	g.gateways = newTable(&g.mu, inputOf[records.Gateway](records.InputGateway))
	g.sets = newTable(&g.mu, inputOf[records.ListenerSet](records.InputGateway))
	g.routes = map[v1alpha1.RouteKind]*table[records.Route]{
		v1alpha1.RouteKindHTTP: newTable(&g.mu, inputOf[records.Route](records.InputRoute)),
		v1alpha1.RouteKindGRPC: newTable(&g.mu, inputOf[records.Route](records.InputRoute)),
	}
	return g
}

func inputOf[T any](kind records.InputKind) func(objectKey, T, int) []records.Input {
	return func(key objectKey, _ T, _ int) []records.Input {
		return []records.Input{{Kind: kind, Namespace: key.Namespace, Name: key.Name}}
	}
}

func (g *gatewayCache) Route(kind v1alpha1.RouteKind, namespace, name string) (records.Route, bool) {
	return g.routes[kind].get(objectKey{Namespace: namespace, Name: name})
}

func (g *gatewayCache) Gateway(namespace, name string) (records.Gateway, bool) {
	return g.gateways.get(objectKey{Namespace: namespace, Name: name})
}

func (g *gatewayCache) ListenerSet(namespace, name string) (records.ListenerSet, bool) {
	return g.sets.get(objectKey{Namespace: namespace, Name: name})
}

func (c *cache) GatewayAPI() (records.GatewayAPI, records.Problem) {
	g := c.gatewayAPI.Load()
	if g == nil {
		return nil, records.Problem{}
	}
	problem := g.health.report().problem
	if problem.Reason == v1alpha1.ReasonForbidden {
		problem.Message = "the member forbids reading them (403): run mcdns join again, or allow list and watch on gateways, listenersets, httproutes and grpcroutes"
	}
	g.mu.RLock()
	defer g.mu.RUnlock()
	if !g.gateways.listed || !g.sets.listed || !g.routes[v1alpha1.RouteKindHTTP].listed || !g.routes[v1alpha1.RouteKindGRPC].listed {
		return nil, problem
	}
	return g, problem
}

func (c *connection) watchGatewayAPI(ctx context.Context) {
	// health calls this with its lock held, which the view may be waiting for.
	changed := make(chan struct{}, 1)
	f := c.feed
	f.health = newHealth(c.health.clock, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	g := newGatewayCache(f.health)
	c.cache.gatewayAPI.Store(g)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		optionalStream(f, "gateways", listerOf[gatewayv1.Gateway, gatewayv1.GatewayList](c.gatewayAPI, "gateways", ""), slimGateway, g.gateways).run(ctx)
	})
	running.Go(func() {
		optionalStream(f, "listenersets", listerOf[gatewayv1.ListenerSet, gatewayv1.ListenerSetList](c.gatewayAPI, "listenersets", ""), slimListenerSet, g.sets).run(ctx)
	})
	running.Go(func() {
		optionalStream(f, "httproutes", listerOf[gatewayv1.HTTPRoute, gatewayv1.HTTPRouteList](c.gatewayAPI, "httproutes", ""), slimHTTPRoute, g.routes[v1alpha1.RouteKindHTTP]).run(ctx)
	})
	running.Go(func() {
		optionalStream(f, "grpcroutes", listerOf[gatewayv1.GRPCRoute, gatewayv1.GRPCRouteList](c.gatewayAPI, "grpcroutes", ""), slimGRPCRoute, g.routes[v1alpha1.RouteKindGRPC]).run(ctx)
	})
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
			c.changed(records.Input{Kind: records.InputGatewayAPI})
		}
	}
}

func (c *connection) forgetGatewayAPI() {
	c.cache.gatewayAPI.Store(nil)
}
