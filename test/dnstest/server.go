// Package dnstest is a DNS server on loopback whose answers a test sets.
package dnstest

import (
	"net"
	"sync"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
)

// Server answers on UDP and TCP, with NXDOMAIN for names that were never set.
type Server struct {
	Address string

	t       testing.TB
	mu      sync.Mutex
	answers map[string]answer
}

type answer struct {
	rcode   int
	records []dns.RR
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{t: t, answers: map[string]answer{}}
	s.Address = Serve(t, s)
	return s
}

// Serve runs a handler on loopback until the test ends, and returns its address.
func Serve(t testing.TB, handler dns.Handler) string {
	udp, tcp := listen(t)
	for _, server := range []*dns.Server{{PacketConn: udp, Handler: handler}, {Listener: tcp, Handler: handler}} {
		started := make(chan struct{})
		server.NotifyStartedFunc = func() { close(started) }
		go func() { _ = server.ActivateAndServe() }()
		<-started
		t.Cleanup(func() { require.NoError(t, server.Shutdown()) })
	}
	return tcp.Addr().String()
}

func listen(t testing.TB) (*net.UDPConn, *net.TCPListener) {
	for attempt := 0; ; attempt++ {
		tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(tcp.Addr().(*net.TCPAddr).AddrPort()))
		if err == nil {
			return udp, tcp
		}
		require.NoError(t, tcp.Close())
		require.Less(t, attempt, 10, err)
	}
}

// Set gives a name records, each as "TTL TYPE VALUE".
func (s *Server) Set(name string, records ...string) {
	var a answer
	for _, record := range records {
		rr, err := dns.NewRR(dns.Fqdn(name) + " " + record)
		require.NoError(s.t, err)
		a.records = append(a.records, rr)
	}
	s.set(name, a)
}

// Fail makes queries for a name fail with a response code.
func (s *Server) Fail(name string, rcode int) {
	s.set(name, answer{rcode: rcode})
}

func (s *Server) set(name string, a answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[dns.CanonicalName(name)] = a
}

// ServeDNS implements dns.Handler.
func (s *Server) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	question := query.Question[0]
	s.mu.Lock()
	a, known := s.answers[dns.CanonicalName(question.Name)]
	s.mu.Unlock()
	if !known {
		a.rcode = dns.RcodeNameError
	}
	reply := new(dns.Msg).SetRcode(query, a.rcode)
	reply.Authoritative = true
	for _, rr := range a.records {
		if rr.Header().Rrtype == question.Qtype || rr.Header().Rrtype == dns.TypeCNAME {
			reply.Answer = append(reply.Answer, dns.Copy(rr))
		}
	}
	if w.LocalAddr().Network() == "udp" {
		reply.Truncate(dns.MinMsgSize)
	}
	_ = w.WriteMsg(reply)
}
