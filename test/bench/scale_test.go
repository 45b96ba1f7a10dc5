//go:build bench && linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/mcdns/mcdns/test/fleet"
)

const (
	simulatedMembers = 50
	regions          = 10
	// Each Service is in five members, of as many regions.
	stride = simulatedMembers / 5
)

// TestSimulatedMembers has no provider: the name server publishes.
func TestSimulatedMembers(t *testing.T) {
	var small, large cost
	t.Run("1000", func(t *testing.T) { small = measureScale(t, 1000) })
	t.Run("10000", func(t *testing.T) {
		large = measureScale(t, 10000)
		results.limit(t, "Peak memory: 10,000 records, 50 simulated members, one lost and back, five LISTs at once", large.memory, 1024, " MiB")
	})
	t.Run("limited", func(t *testing.T) {
		t.Setenv("GOMEMLIMIT", "921MiB")
		results.limit(t, "The same, with the `GOMEMLIMIT` that a container limit of 1 GiB gives", measureScale(t, 10000).memory, 1024, " MiB")
	})
	if small.memory > 0 && large.memory > 0 {
		results.limit(t, fmt.Sprintf("Growth of the unlimited peak from 1,000 records (%.0f MiB)", small.memory), large.memory/small.memory, 10, "x")
		results.limit(t, fmt.Sprintf("Growth of the time to start there (%.1f s to %.1f s)", small.startUp, large.startUp), large.startUp/small.startUp, 10, "x")
	}
}

// cost is in seconds and MiB.
type cost struct{ startUp, memory float64 }

func measureScale(t *testing.T, records int) (c cost) {
	members := make([]*simulator, simulatedMembers)
	options := fleet.ServerOptions{Args: append(etcdStore(path.Base(t.Name())), "--dns-listen="+fleet.Loopback(rig.Port()))}
	for m := range members {
		members[m] = newSimulator(t, m, records)
		options.Members = append(options.Members, members[m].Endpoint)
	}
	server := serve(t, options)
	createRecords(t, server, 0, records)
	awaitRecords(t, server, records, `reason="Current"`)
	creating := peakMiB(t, server)
	stop(t, server)

	start := time.Now()
	server = serve(t, options)
	awaitRecords(t, server, records, `reason="Current"`)
	c.startUp = time.Since(start).Seconds()
	t.Logf("Started in %.1f s with %.0f MiB", c.startUp, peakMiB(t, server))

	api := newAPI(t, server.Endpoint, ours)
	var expired atomic.Bool
	api.watch(t, "servicednsrecords", func(event []byte) { expired.CompareAndSwap(false, bytes.HasPrefix(event, []byte(`{"type":"ERROR"`))) })
	members[0].down.Store(true)
	awaitRecords(t, server, records, `reason="MemberLost"`)
	members[0].down.Store(false)
	awaitRecords(t, server, records, `reason="Current"`)
	for _, resource := range []string{"dnsendpoints", "servicednsrecords"} {
		t.Logf("Listing %s, after a peak of %.0f MiB", resource, peakMiB(t, server))
		inParallel(t, "lists", 0, 5, func(int) error { return api.do(http.MethodGet, resource, nil, io.Discard) })
	}
	assert.False(t, expired.Load(), "the history was too short for a watcher")
	assert.Zero(t, strings.Count(server.Log(), "No longer the active replica"), "the lease ran out")
	c.memory = max(creating, peakMiB(t, server))
	return c
}

// simulator is a member that lists the same objects for ever, with watches that stay silent.
type simulator struct {
	fleet.Endpoint
	lists map[string]reply
	down  atomic.Bool
}

type reply struct {
	contentType string
	body        []byte
}

func newSimulator(t *testing.T, index, records int) *simulator {
	version := metav1.ListMeta{ResourceVersion: "1"}
	services, endpoints := &corev1.ServiceList{ListMeta: version}, &discoveryv1.EndpointSliceList{ListMeta: version}
	for i := index % stride; i < records; i += stride {
		service, slice := newService(recordName(i), address(index/stride<<14+i))
		services.Items, endpoints.Items = append(services.Items, *service), append(endpoints.Items, *slice)
	}
	region := fmt.Sprint("region-", index/(simulatedMembers/regions))
	nodes, err := json.Marshal(metav1.PartialObjectMetadataList{
		TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"}, ListMeta: version,
		Items: []metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{Name: "node", Labels: map[string]string{
			corev1.LabelTopologyRegion: region, corev1.LabelTopologyZone: "a",
		}}}},
	})
	require.NoError(t, err)
	encode := func(list runtime.Object, version schema.GroupVersion) reply {
		body, err := runtime.Encode(scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), version), list)
		require.NoError(t, err)
		return reply{runtime.ContentTypeProtobuf, body}
	}
	s := &simulator{Endpoint: rig.NewEndpoint(fmt.Sprintf("member-%02d", index)), lists: map[string]reply{
		"version": {runtime.ContentTypeJSON, []byte("{}")}, "nodes": {runtime.ContentTypeJSON, nodes},
		"services": encode(services, corev1.SchemeGroupVersion), "endpointslices": encode(endpoints, discoveryv1.SchemeGroupVersion),
		"ingresses": encode(&networkingv1.IngressList{ListMeta: version}, networkingv1.SchemeGroupVersion),
	}}
	server := &http.Server{Addr: fleet.Loopback(s.Port), Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.ListenAndServeTLS(rig.Serving.CertFile, rig.Serving.KeyFile) }()
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return s
}

func (s *simulator) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	list, known := s.lists[path.Base(request.URL.Path)]
	w.Header().Set("Content-Type", list.contentType)
	switch query := request.URL.Query(); {
	case s.down.Load():
		http.Error(w, "down", http.StatusServiceUnavailable)
	case !known:
		http.NotFound(w, request)
	case query.Get("watch") == "true":
		_ = http.NewResponseController(w).Flush()
		seconds, _ := strconv.Atoi(query.Get("timeoutSeconds"))
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
		case <-request.Context().Done():
		}
	default:
		_, _ = w.Write(list.body)
	}
}
