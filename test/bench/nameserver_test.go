//go:build bench && linux

package bench

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/fleet"
)

func (s *site) measureNameServer(t *testing.T) {
	text := fmt.Sprintf("%[1]s. 300 SOA ns.%[1]s. hostmaster.%[1]s. 1 3600 600 604800 10\n", zone)
	var body bytes.Buffer
	require.NoError(t, newAPI(t, s.server.Endpoint, ours).do(http.MethodGet, "dnsendpoints", nil, &body))
	var list v1alpha1.DNSEndpointList
	require.NoError(t, json.Unmarshal(body.Bytes(), &list))
	file, queries := bytes.NewBufferString(text), [][]byte{}
	for _, item := range list.Items {
		for _, e := range item.Spec.Endpoints {
			for _, target := range e.Targets {
				fmt.Fprintf(file, "%s. %d %s %s\n", e.DNSName, e.RecordTTL, e.RecordType, target)
			}
			query, err := new(dns.Msg).SetQuestion(e.DNSName+".", dns.TypeA).Pack()
			require.NoError(t, err)
			queries = append(queries, query)
		}
	}

	path, err := fleet.Program("coredns-v1.14.7")
	require.NoError(t, err)
	dir, port := t.TempDir(), rig.Port()
	require.NoError(t, os.WriteFile(dir+"/zone", file.Bytes(), 0o600))
	require.NoError(t, os.WriteFile(dir+"/Corefile", fmt.Appendf(nil, "%s:%d {\n bind 127.0.0.1\n file %s/zone\n}\n", zone, port, dir), 0o600))
	coreDNS, err := rig.Start("coredns", path, "-conf", dir+"/Corefile")
	require.NoError(t, err)
	defer coreDNS.Kill()
	first := list.Items[0].Spec.Endpoints[0]
	awaitAnswer(t, fleet.Loopback(port), first.DNSName, first.Targets[0])

	const perTurn = 10000
	var times [2]samples
	for range 21 {
		for side, server := range []string{s.nameServer, fleet.Loopback(port)} {
			start := time.Now()
			var asking errgroup.Group
			for client := range clients {
				asking.Go(func() error { return ask(t.Context(), server, queries, client*perTurn/clients, perTurn/clients) })
			}
			require.NoError(t, asking.Wait())
			times[side].since(start)
		}
	}
	rate := func(side int) float64 { return perTurn / times[side].quantile(0.5).Seconds() }
	results.compare(t, fmt.Sprintf("Name server, 10,000 queries by 8 clients (%.0f a second)", rate(0)),
		fmt.Sprintf("CoreDNS 1.14 serving the same zone from a file (%.0f)", rate(1)), times[0], times[1], 1)
}

// ask sends queries one after another, and checks that each has an answer.
func ask(ctx context.Context, server string, queries [][]byte, from, count int) (err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", server)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return err
	}
	reply := make([]byte, dns.MinMsgSize)
	for i := from; i < from+count; i++ {
		if _, err := conn.Write(queries[i%len(queries)]); err != nil {
			return err
		}
		if _, err := conn.Read(reply); err != nil {
			return err
		}
		if rcode, answers := reply[3]&0xf, binary.BigEndian.Uint16(reply[6:]); rcode != dns.RcodeSuccess || answers == 0 {
			return fmt.Errorf("%s gave no answer", server)
		}
	}
	return nil
}
