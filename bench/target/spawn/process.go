package spawn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
)

// ErrNotInstalled means that there is no server program to run.
var ErrNotInstalled = errors.New("no redis-server or valkey-server on PATH; install one, or run docker/setup-redis.sh and add .tools/bin to PATH")

// Process is a Redis running as a child of this process.
type Process struct {
	Addr string // host:port

	dir   string
	child *Child
}

// Start runs redis-server or valkey-server from PATH and waits until it is
// ready. The extra arguments override those of Args. ctx bounds only the start.
func Start(ctx context.Context, extra ...string) (*Process, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		if program, err = exec.LookPath("valkey-server"); err != nil {
			return nil, ErrNotInstalled
		}
	}
	process, err := OnFreePort(func(port int) (*Process, error) {
		return startOn(ctx, program, port, extra)
	})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	return process, nil
}

func startOn(ctx context.Context, program string, port int, extra []string) (*Process, error) {
	dir, err := os.MkdirTemp("", "grabbench-redis-")
	if err != nil {
		return nil, err
	}
	log := NewLog()
	cmd := exec.Command(program, append(Args(Loopback, port), extra...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	child, err := StartChild(cmd)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	p := &Process{Addr: net.JoinHostPort(Loopback, strconv.Itoa(port)), dir: dir, child: child}
	if err := log.Wait(ctx, child.Exited()); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

// Stop kills the server, which has nothing to save and may be stuck in a
// script, and removes its folder. It may be called more than once.
func (p *Process) Stop() error {
	p.child.Stop(0)
	return os.RemoveAll(p.dir)
}
