//go:build interop

package interop

import (
	"context"
	"slices"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"github.com/mcdns/mcdns/test/dnstest"
)

// serveWith replaces the aggregated server with one that has other flags.
func serveWith(t testing.TB, args ...string) {
	ctx := context.WithoutCancel(t.Context())
	require.NoError(t, server.Terminate(ctx))
	var err error
	server, err = installation.Start(ctx, args...)
	require.NoError(t, err)
}

func (p *publisher) mcdnsFlags(more ...string) []string {
	return append(more, "--provider=pdns", "--txt-owner-id=mcdns", "--pdns-server="+p.powerDNS.APIURL, "--pdns-api-key="+p.powerDNS.APIKey)
}

// awaitOwnService waits until external-dns has published a new Service of the host.
func (p *publisher) awaitOwnService(name string) {
	require.NoError(p.t, rig.Host.SetService(p.t.Context(), p.namespace, name, true, "203.0.113.1"))
	p.kubectl("", "annotate", "service", name, "external-dns.alpha.kubernetes.io/hostname="+name+".example.com")
	p.await(name+".example.com", dns.TypeA, "203.0.113.1")
}

func TestAdoptionAndHandBack(t *testing.T) {
	ctx, member := t.Context(), rig.Members[0]
	p := newPublisher(t, "v0.20.0", "pdns", "adoption")
	p.run("--source=service")
	t.Cleanup(func() { serveWith(t) })
	global := "web." + p.namespace + ".fed.svc.example.com"
	moveTo := func(address string) {
		require.NoError(t, member.SetService(ctx, p.namespace, "web", true, address))
		p.await(global, dns.TypeA, address)
	}
	p.kubectl(manifests, "apply", "-f", "-")
	moveTo("192.0.2.1")
	p.awaitOwnService("first")
	stop := dnstest.ForbidGaps(t, p.powerDNS.DNSAddress, global, "www.example.com", "status.example.com", "first.example.com")

	serveWith(t, p.mcdnsFlags()...)
	p.kubectl("", "wait", "dnsendpoints", "--all", "--for=condition=Published")
	p.await("a-"+global, dns.TypeTXT)
	withRecords := p.shipped
	p.shipped = slices.DeleteFunc(slices.Clone(withRecords), func(arg string) bool { return arg == "--source=crd" })
	p.run("--source=service")
	p.awaitOwnService("second")
	moveTo("192.0.2.2")

	// It must want the names before they are its own again, or it deletes them.
	p.shipped = withRecords
	p.run("--source=service")
	serveWith(t, p.mcdnsFlags("--hand-back")...)
	p.await("a-"+global, dns.TypeTXT, "heritage=external-dns,external-dns/owner=mcdns")
	moveTo("192.0.2.3")
	p.awaitOwnService("third")
	stop()
	p.cleanUp(global)
}
