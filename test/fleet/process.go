package fleet

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 3 * time.Minute
	pollPeriod   = 50 * time.Millisecond
)

// Process is a program that runs in the background and logs to a file.
type Process struct {
	name, path string
	args       []string
	logFile    string
	command    *exec.Cmd
	exited     chan struct{}
}

// Start runs a program until it is killed or the fleet stops.
func (f *Fleet) Start(name, path string, args ...string) (*Process, error) {
	p := &Process{name: name, path: path, args: args, logFile: filepath.Join(f.Dir, name+".log")}
	if err := p.Restart(); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.processes = append(f.processes, p)
	return p, nil
}

// Restart kills the process if it runs, and starts it again.
func (p *Process) Restart() error {
	p.Kill()
	log, err := os.OpenFile(p.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	command := exec.Command(p.path, p.args...) //nolint:noctx // It runs until Kill.
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, childAttributes()
	if err := errors.Join(command.Start(), log.Close()); err != nil {
		return fmt.Errorf("starting %s: %w", p.name, err)
	}
	exited := make(chan struct{})
	p.command, p.exited = command, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	return nil
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal syscall.Signal) {
	_ = p.command.Process.Signal(signal)
}

// PID returns the id of the running process.
func (p *Process) PID() int {
	return p.command.Process.Pid
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Kill is kill -9, and waits for the exit.
func (p *Process) Kill() {
	if p.command != nil {
		p.Signal(syscall.SIGKILL)
		<-p.exited
	}
}

// Terminate asks the process to stop, and fails unless it exits with 0.
func (p *Process) Terminate(ctx context.Context) error {
	p.Signal(syscall.SIGTERM)
	return p.AwaitExit(ctx)
}

// AwaitExit fails unless the process exits with 0.
func (p *Process) AwaitExit(ctx context.Context) error {
	select {
	case <-p.exited:
		if !p.command.ProcessState.Success() {
			return fmt.Errorf("%s: %s\n%s", p.name, p.command.ProcessState, p.LogTail())
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logFile)
	return string(log)
}

// LogTail returns the last lines of Log.
func (p *Process) LogTail() string {
	lines := strings.SplitAfter(p.Log(), "\n")
	return strings.Join(lines[max(0, len(lines)-30):], "")
}

// Await waits until check passes, and gives up if the process exits.
func (p *Process) Await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s exited: %s\n%s", p.name, p.command.ProcessState, p.LogTail())
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w\n%s", p.name, err, p.LogTail())
		case <-time.After(pollPeriod):
		}
	}
}

// Port returns a loopback port that is free for TCP and UDP. It is below the
// range of outgoing connections, which could take it before a child listens.
func (f *Fleet) Port() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		port := 15000 + rand.N(15000)
		if f.ports[port] {
			continue
		}
		f.ports[port] = true
		tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err != nil {
			continue
		}
		udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if errors.Join(err, tcp.Close()) == nil && udp.Close() == nil {
			return port
		}
	}
}

// Loopback returns the address of a port on 127.0.0.1.
func Loopback(port int) string {
	return "127.0.0.1:" + strconv.Itoa(port)
}
