package member

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcdns/mcdns/pkg/records"
)

// cache is the last known state of one member.
type cache struct {
	mu sync.RWMutex

	services    *table[records.Service]
	readySlices *table[string]
	ingresses   *table[records.Ingress]
	nodePlaces  *table[records.Place]
	// nodeAddresses is nil while no record wants them.
	nodeAddresses *nodeAddresses
	gatewayAPI    atomic.Pointer[gatewayCache]

	readySliceCount map[objectKey]int
	// ingressNames is keyed by namespace and host. Its values are sorted.
	ingressNames map[objectKey][]string
	nodeCount    map[records.Place]int
}

type nodeAddresses struct {
	*table[[]string]
	holders map[string]int
}

var _ records.Objects = (*cache)(nil)

func newCache() *cache {
	c := &cache{
		readySliceCount: map[objectKey]int{},
		ingressNames:    map[objectKey][]string{},
		nodeCount:       map[records.Place]int{},
	}
	c.services = newTable(&c.mu, inputOf[records.Service](records.InputService))
	c.readySlices = newTable(&c.mu, func(key objectKey, service string, delta int) []records.Input {
		if !count(c.readySliceCount, objectKey{Namespace: key.Namespace, Name: service}, delta) {
			return nil
		}
		return []records.Input{{Kind: records.InputService, Namespace: key.Namespace, Name: service}}
	})
	c.ingresses = newTable(&c.mu, c.indexIngress)
	c.nodePlaces = newTable(&c.mu, func(_ objectKey, place records.Place, delta int) []records.Input {
		// The set works out the topology, and tells the view if it has changed.
		count(c.nodeCount, place, delta)
		return nil
	})
	return c
}

func (c *cache) indexIngress(key objectKey, ingress records.Ingress, delta int) []records.Input {
	changed := []records.Input{{Kind: records.InputIngress, Namespace: key.Namespace, Name: key.Name}}
	for _, host := range ingress.Hosts {
		hostKey := objectKey{Namespace: key.Namespace, Name: host}
		names := c.ingressNames[hostKey]
		at, _ := slices.BinarySearch(names, key.Name)
		switch {
		case delta > 0:
			c.ingressNames[hostKey] = slices.Insert(names, at, key.Name)
		case len(names) > 1:
			c.ingressNames[hostKey] = slices.Delete(names, at, at+1)
		default:
			delete(c.ingressNames, hostKey)
		}
		changed = append(changed, records.Input{Kind: records.InputIngressHost, Namespace: key.Namespace, Name: host})
	}
	return changed
}

// nodeAddressTable returns the table of Nodes' addresses, which it makes if need be.
func (c *cache) nodeAddressTable() *table[[]string] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodeAddresses == nil {
		holders := map[string]int{}
		c.nodeAddresses = &nodeAddresses{holders: holders, table: newTable(&c.mu, func(_ objectKey, addresses []string, delta int) []records.Input {
			for _, address := range addresses {
				count(holders, address, delta)
			}
			return []records.Input{{Kind: records.InputNodeAddresses}}
		})}
	}
	return c.nodeAddresses.table
}

func (c *cache) dropNodeAddresses() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodeAddresses = nil
}

// whole reports whether every kind has been listed. Until then a Service would
// seem to have no endpoints, or a cluster no zones.
func (c *cache) whole(withNodeAddresses bool) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if withNodeAddresses && (c.nodeAddresses == nil || !c.nodeAddresses.listed) {
		return false
	}
	return c.services.listed && c.readySlices.listed && c.ingresses.listed && c.nodePlaces.listed
}

func (c *cache) nodesByPlace() map[records.Place]int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.nodeCount)
}

func (c *cache) Service(namespace, name string) (records.Service, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	key := objectKey{Namespace: namespace, Name: name}
	service, found := c.services.rows[key]
	service.Ready = c.readySliceCount[key] > 0
	return service, found
}

func (c *cache) Ingress(namespace, name string) (records.Ingress, bool) {
	return c.ingresses.get(objectKey{Namespace: namespace, Name: name})
}

func (c *cache) IngressesByHost(namespace, host string) []records.Ingress {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var ingresses []records.Ingress
	for _, name := range c.ingressNames[objectKey{Namespace: namespace, Name: host}] {
		ingresses = append(ingresses, c.ingresses.rows[objectKey{Namespace: namespace, Name: name}])
	}
	return ingresses
}

func (c *cache) NodeAddresses() ([]string, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.nodeAddresses == nil || !c.nodeAddresses.listed {
		return nil, false
	}
	return slices.Sorted(maps.Keys(c.nodeAddresses.holders)), true
}
