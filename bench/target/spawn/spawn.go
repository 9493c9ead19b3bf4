// Package spawn holds what every throwaway Redis has in common: its settings,
// its port and the proof that it started. It also runs one as a child process.
package spawn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Loopback is the only address on which a throwaway Redis can be reached.
const Loopback = "127.0.0.1"

const (
	startTimeout = 10 * time.Second
	portTries    = 5
)

var errPortTaken = errors.New("the port was taken")

// Args returns the server's arguments: no persistence, and room for a crowd
// that connects all at once. Redis lowers maxclients to fit its file limit.
func Args(bind string, port int) []string {
	return []string{
		"--bind", bind, "--port", strconv.Itoa(port),
		"--save", "", "--appendonly", "no",
		"--tcp-backlog", "65535", "--maxclients", "100000",
	}
}

// OnFreePort calls start with a free loopback port. Another program can take
// the port before Redis binds it; if start returns that error from Log.Wait,
// it is called again with another.
func OnFreePort[T any](start func(port int) (T, error)) (started T, err error) {
	for range portTries {
		var port int
		if port, err = FreePort(); err != nil {
			break
		}
		if started, err = start(port); !errors.Is(err, errPortTaken) {
			break
		}
	}
	return started, err
}

// FreePort returns a loopback port that nothing listens on just now.
func FreePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(Loopback)})
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// Log receives a server's output. Only the server's own word shows that it got
// its port: whatever answers a PING there could be someone else's Redis.
type Log struct {
	ready chan struct{}

	mu      sync.Mutex
	text    []byte // what was written until the server was ready
	isReady bool
}

// NewLog returns an empty Log.
func NewLog() *Log { return &Log{ready: make(chan struct{})} }

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isReady {
		l.text = append(l.text, p...)
		if l.isReady = bytes.Contains(l.text, []byte("Ready to accept connections")); l.isReady {
			close(l.ready)
		}
	}
	return len(p), nil
}

// Wait returns nil once the server accepts connections. The caller closes
// exited when the server has ended and all its output has been written.
func (l *Log) Wait(ctx context.Context, exited <-chan struct{}) error {
	select {
	case <-l.ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(startTimeout):
		return fmt.Errorf("the server was not ready after %s: %q", startTimeout, l.tail())
	case <-exited:
		tail := l.tail()
		if strings.Contains(tail, "in use") {
			return fmt.Errorf("%w: %q", errPortTaken, tail)
		}
		return fmt.Errorf("the server ended as it started: %q", tail)
	}
}

// tail returns the last two lines, where Redis says why it gave up.
func (l *Log) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(string(l.text)), "\n")
	return strings.Join(lines[max(0, len(lines)-2):], " ")
}
