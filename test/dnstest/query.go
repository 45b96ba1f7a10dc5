package dnstest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcdns/mcdns/pkg/rrdata"
)

const patience = 90 * time.Second

// Ask returns a server's whole reply, over TCP if it is long.
func Ask(server, name string, recordType uint16) (*dns.Msg, error) {
	query := new(dns.Msg).SetQuestion(dns.Fqdn(name), recordType)
	reply, _, err := (&dns.Client{Timeout: 10 * time.Second}).Exchange(query, server)
	if err == nil && reply.Truncated {
		reply, _, err = (&dns.Client{Net: "tcp", Timeout: 10 * time.Second}).Exchange(query, server)
	}
	return reply, err
}

// Values returns the sorted, canonical values of one type in a server's answer.
func Values(server, name string, recordType uint16) ([]string, error) {
	reply, err := Ask(server, name, recordType)
	if err != nil {
		return nil, err
	}
	if reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError {
		return nil, fmt.Errorf("%s: %s", name, dns.RcodeToString[reply.Rcode])
	}
	var values []string
	for _, rr := range reply.Answer {
		if rr.Header().Rrtype == recordType {
			values = append(values, rrdata.Value(rr))
		}
	}
	slices.Sort(values)
	return values, nil
}

// Await waits until a server answers with exactly these values.
func Await(t testing.TB, server, name string, recordType uint16, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		values, err := Values(server, name, recordType)
		require.NoError(t, err)
		assert.Equal(t, want, values, name)
	}, patience, 10*time.Millisecond)
}

// ForbidGaps fails the test if a name gives no answer to an A query, until stop is called.
func ForbidGaps(t testing.TB, server string, names ...string) (stop func()) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
	var asking sync.WaitGroup
	asking.Go(func() {
		for ctx.Err() == nil {
			for _, name := range names {
				if reply, err := Ask(server, name, dns.TypeA); !assert.NoError(t, err) || !assert.NotEmpty(t, reply.Answer, "a gap at %s", name) {
					return
				}
			}
			<-time.After(2 * time.Millisecond)
		}
	})
	stop = func() { cancel(); asking.Wait() }
	t.Cleanup(stop)
	return stop
}
