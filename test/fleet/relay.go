package fleet

import (
	"net"
	"sync"
	"sync/atomic"
)

// relay is a TCP proxy on loopback that can go silent or refuse.
type relay struct {
	port   int
	target atomic.Pointer[net.TCPAddr]

	mu       sync.Mutex
	listener *net.TCPListener
	silent   bool
	// links maps each client's connection to whether its data is being dropped.
	links map[net.Conn]*atomic.Bool
}

// open makes new connections work, or go into a black hole. Those that have
// been in one never recover, as after a change of route.
func (r *relay) open(silent bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.silent = silent
	for _, dropping := range r.links {
		dropping.CompareAndSwap(false, silent)
	}
	if r.listener != nil {
		return nil
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: r.port})
	if err != nil {
		return err
	}
	r.listener = listener
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.serve(client)
		}
	}()
	return nil
}

// close cuts all connections, and refuses new ones.
func (r *relay) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listener != nil {
		_ = r.listener.Close()
		r.listener = nil
	}
	for client := range r.links {
		_ = client.Close()
	}
}

func (r *relay) serve(client net.Conn) {
	dropping := &atomic.Bool{}
	r.mu.Lock()
	dropping.Store(r.silent)
	r.links[client] = dropping
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.links, client)
		_ = client.Close()
	}()

	server, err := net.DialTCP("tcp", nil, r.target.Load())
	if err != nil {
		return
	}
	go func() {
		if copyUnless(dropping, client, server); !dropping.Load() {
			_ = client.Close()
		}
	}()
	copyUnless(dropping, server, client)
	_ = server.Close()
}

func copyUnless(dropping *atomic.Bool, to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if !dropping.Load() {
			if _, err := to.Write(buffer[:n]); err != nil {
				return
			}
		}
		if err != nil {
			return
		}
	}
}
