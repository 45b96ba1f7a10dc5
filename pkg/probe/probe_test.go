package probe

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
)

func TestLocalAddressesAreRefused(t *testing.T) {
	allowed := []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}
	for address, refused := range map[string]bool{
		"127.0.0.1": true, "::1": true, "::ffff:127.0.0.1": true, "169.254.1.1": true, "fe80::1%eth0": true, "0.0.0.0": true, "0.1.2.3": true, "::": true,
		"224.0.0.1": true, "127.0.0.2": false, "192.0.2.1": false, "10.0.0.1": false, "2001:db8::1": false,
	} {
		assert.Equal(t, refused, Refusal(netip.MustParseAddr(address), allowed) != "", address)
	}
}

func TestThresholds(t *testing.T) {
	var v verdict
	got := ""
	for _, failure := range strings.Split("x,x,x,,x,,,x,x,,x,x,x", ",") {
		v.take(records.Probe{Failures: 3, Successes: 2}, failure)
		got += map[records.Health]string{{}: "?", {Up: true}: "+", {Failure: "x"}: "-"}[v.Health]
	}
	assert.Equal(t, "??----++++++-", got)
}

func probeOf(server *httptest.Server, protocol v1alpha1.ProbeProtocol, path string) records.Probe {
	return records.Probe{
		Protocol: protocol, Address: server.Listener.Addr().(*net.TCPAddr).AddrPort(), Path: path, Host: "www.example.com",
		Interval: time.Hour, Timeout: 20 * time.Second, Failures: 1, Successes: 1,
	}
}

func TestChecks(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "www.example.com", r.Host)
		w.Header().Set("Location", "/?status=500")
		status, _ := strconv.Atoi(r.FormValue("status"))
		w.WriteHeader(status)
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer secure.Close()
	assert.Empty(t, check(t.Context(), probeOf(plain, "TCP", "")))
	assert.Empty(t, check(t.Context(), probeOf(plain, "HTTP", "/?status=302")), "no redirect is followed")
	assert.Empty(t, check(t.Context(), probeOf(secure, "HTTPS", "/?status=200")))
	assert.Equal(t, "status 503", check(t.Context(), probeOf(secure, "HTTPS", "/?status=503")))
	plain.Close()
	assert.Equal(t, "connection refused", check(t.Context(), probeOf(plain, "TCP", "")))
}

func TestProbesAreSharedAndBounded(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	changed := make(chan struct{}, 10)
	tracker := NewTracker([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, func(...records.Input) { changed <- struct{}{} })
	defer tracker.Stop()
	tracker.slots = make(chan struct{}, 1)
	first, second := probeOf(server, "HTTP", "/a").Key(), probeOf(server, "HTTP", "/b").Key()
	for _, key := range []string{first, second} {
		tracker.Track(key, true)
		tracker.Track(key, true)
		<-changed
	}
	assert.Contains(t, tracker.Health(second).Refusal, "limit of 1 probes")
	assert.EqualValues(t, 1, requests.Load())
	tracker.Track(first, false)
	<-changed
	assert.True(t, tracker.Health(second).Up)
}
