package spawn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"
)

// ErrNotInstalled means that there is no server program to run.
var ErrNotInstalled = errors.New("no redis-server or valkey-server on PATH; install one, or run docker/setup-redis.sh and add .tools/bin to PATH")

// Process is a Redis running as a child of this process.
type Process struct {
	Addr string // host:port

	dir    string
	kill   context.CancelFunc
	exited chan struct{}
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
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	p := &Process{
		Addr: net.JoinHostPort(Loopback, strconv.Itoa(port)),
		dir:  dir, kill: kill, exited: make(chan struct{}),
	}
	log := NewLog()
	cmd := exec.CommandContext(life, program, append(Args(Loopback, port), extra...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, log, log, time.Second
	detach(cmd)

	started := make(chan error, 1)
	go func() {
		defer close(p.exited)
		// Linux sends the parent-death signal when the thread that forked
		// ends, so that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // being killed is its normal end
		}
	}()
	if err = <-started; err == nil {
		err = log.Wait(ctx, p.exited)
	}
	if err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

// Stop kills the server, which has nothing to save and may be stuck in a
// script, and removes its folder. It may be called more than once.
func (p *Process) Stop() error {
	p.kill()
	<-p.exited
	return os.RemoveAll(p.dir)
}
