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
	var startUp, memory []float64
	for _, records := range []int{1000, 10000} {
		t.Run(strconv.Itoa(records), func(t *testing.T) {
			members := make([]*simulator, simulatedMembers)
			options := fleet.ServerOptions{Args: append(etcdStore(fmt.Sprint("scale-", records)), "--dns-listen="+fleet.Loopback(rig.Port()))}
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
			startUp = append(startUp, time.Since(start).Seconds())
			t.Logf("Started in %.1f s with %.0f MiB", startUp[len(startUp)-1], peakMiB(t, server))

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
			memory = append(memory, max(creating, peakMiB(t, server)))
			assert.False(t, expired.Load(), "the history was too short for a watcher")
		})
	}
	if len(memory) == 2 {
		results.limit(t, "Peak memory: 10,000 records, 50 simulated members, one lost and back, five LISTs at once", memory[1], 1024, " MiB")
		results.limit(t, fmt.Sprintf("Its growth from 1,000 records (%.0f MiB)", memory[0]), memory[1]/memory[0], 10, "x")
		results.limit(t, fmt.Sprintf("Growth of the time to start there (%.1f s to %.1f s)", startUp[0], startUp[1]), startUp[1]/startUp[0], 10, "x")
	}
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
