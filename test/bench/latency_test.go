//go:build bench && linux

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/dnstest"
	"github.com/mcdns/mcdns/test/fleet"
)

// change gives a Service in the first member a new address. It returns that, and when the write began.
func (s *site) change(t *testing.T, service string) (string, time.Time) {
	// Each sample starts from rest.
	<-time.After(20 * time.Millisecond)
	s.changes++
	next, start := address(1<<16+s.changes), time.Now()
	_, err := rig.Members[0].Client.CoreV1().Services(namespace).Patch(t.Context(), service, types.MergePatchType,
		fmt.Appendf(nil, `{"status":{"loadBalancer":{"ingress":[{"ip":%q}]}}}`, next), metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	return next, start
}

// watchControl is the bare watch: it calls handle with each new address of a Service that no record names.
func watchControl(t *testing.T, handle func(address string)) {
	services := rig.Members[0].Client.CoreV1().Services(namespace)
	page, err := services.List(t.Context(), metav1.ListOptions{Limit: 1})
	require.NoError(t, err)
	w, err := services.Watch(t.Context(), metav1.ListOptions{ResourceVersion: page.ResourceVersion})
	require.NoError(t, err)
	go func() {
		for event := range w.ResultChan() {
			if service, ok := event.Object.(*corev1.Service); ok && event.Type == watch.Modified && service.Name == controlService {
				handle(service.Status.LoadBalancer.Ingress[0].IP)
			}
		}
	}()
}

func awaitAnswer(t *testing.T, server, name, address string) {
	t.Helper()
	await(t, name, func() bool {
		values, _ := dnstest.Values(server, name, dns.TypeA)
		return slices.Contains(values, address)
	})
}

func (s *site) measureWatch(t *testing.T) {
	bare, computed := make(chan time.Time, 1), make(chan time.Time, 1)
	watchControl(t, func(string) { bare <- time.Now() })
	var generation int64
	newAPI(t, s.server.Endpoint, ours).watch(t, "dnsendpoints", func(line []byte) {
		var event struct{ Object v1alpha1.DNSEndpoint }
		// The later event, which says Published, has the same generation.
		if json.Unmarshal(line, &event) == nil && event.Object.Generation > generation {
			generation = event.Object.Generation
			computed <- time.Now()
		}
	})
	var through, beside samples
	for range 300 {
		_, start := s.change(t, controlService)
		beside = append(beside, receive(t, bare).Sub(start))
		next, start := s.change(t, recordName(0))
		through = append(through, receive(t, computed).Sub(start))
		awaitAnswer(t, s.powerDNS.DNSAddress, globalName(recordName(0)), next)
	}
	results.compare(t, "Member write to a watcher's event, straight from mcdns", "a bare watch on that member", through, beside, 1.5)
}

// latency is the time from a member's write to PowerDNS's answer.
type latency struct{ ours, direct samples }

func (s *site) measureDNS(t *testing.T) latency {
	l := s.sampleDNS(t, 200)
	results.compare(t, "Member write to PowerDNS's answer", "the bare watch plus one direct PATCH", l.ours, l.direct, 2)
	return l
}

// sampleDNS settles for fewer samples after a minute.
func (s *site) sampleDNS(t *testing.T, count int) (l latency) {
	patched, began := make(chan error, 1), time.Now()
	watchControl(t, func(address string) {
		// The same three names that change for a record.
		var sets []string
		for _, place := range []string{"", "eu.", "a.eu."} {
			sets = append(sets, fmt.Sprintf(`{"name":"%s.%s.fed.svc.%s%s.","type":"A","ttl":180,"changetype":"REPLACE","records":[{"content":%q}]}`,
				controlService, namespace, place, zone, address))
		}
		patched <- s.patch(t.Context(), fmt.Appendf(nil, `{"rrsets":[%s]}`, strings.Join(sets, ",")))
	})
	for i := range count {
		if time.Since(began) > time.Minute {
			break
		}
		next, start := s.change(t, controlService)
		awaitAnswer(t, s.powerDNS.DNSAddress, globalName(controlService), next)
		l.direct.since(start)
		require.NoError(t, receive(t, patched))

		record := recordName(i % s.records)
		next, start = s.change(t, record)
		awaitAnswer(t, s.powerDNS.DNSAddress, globalName(record), next)
		l.ours.since(start)
	}
	return l
}

// sampleUnrectified spares PowerDNS its walk of the whole zone after each write.
func (s *site) sampleUnrectified(t *testing.T) samples {
	require.NoError(t, s.toZone(t.Context(), http.MethodPut, []byte(`{"api_rectify":false}`)))
	l := s.sampleDNS(t, 100)
	require.NoError(t, s.toZone(t.Context(), http.MethodPut, []byte(`{"api_rectify":true}`)))
	return l.ours
}

func (s *site) patch(ctx context.Context, body []byte) error {
	return s.toZone(ctx, http.MethodPatch, body)
}

func (s *site) toZone(ctx context.Context, method string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, s.powerDNS.APIURL+"/api/v1/servers/localhost/zones/"+zone+".", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("X-API-Key", s.powerDNS.APIKey)
	reply, err := bodyOf(http.DefaultClient, request)
	if err != nil {
		return err
	}
	return reply.Close()
}

// measureExternalDNS gives it a PowerDNS of its own, and leaves its pacing at the defaults.
func (s *site) measureExternalDNS(t *testing.T, writer samples) {
	path, err := fleet.Program("external-dns-v0.20.0")
	require.NoError(t, err)
	powerDNS := startPowerDNS(t, "pdns-external-dns")
	externalDNS, err := rig.Start("external-dns", path, "--source=crd", "--crd-source-apiversion="+ours+"/v1alpha1", "--crd-source-kind=DNSEndpoint",
		"--events", "--policy=sync", "--txt-owner-id=bench", "--kubeconfig="+rig.Host.AdminKubeconfig, "--metrics-address="+fleet.Loopback(rig.Port()),
		"--provider=pdns", "--pdns-server="+powerDNS.APIURL, "--pdns-api-key="+powerDNS.APIKey, "--domain-filter="+zone)
	require.NoError(t, err)
	defer externalDNS.Kill()

	var times samples
	for i := range 8 {
		next, start := s.change(t, recordName(i))
		awaitAnswer(t, powerDNS.DNSAddress, globalName(recordName(i)), next)
		times.since(start)
	}
	// The first includes its start.
	results.compare(t, "The same", "external-dns v0.20 `--events` reading mcdns", writer, times[1:], 1.0/50)
}
