// Package docker starts a throwaway Redis in a container, with testcontainers.
package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"example.com/grabbench/bench/target"
	"example.com/grabbench/bench/target/spawn"
)

const (
	// engineTimeout bounds starting a container, and removing it.
	engineTimeout = 10 * time.Second

	// ownerLabel holds the id of the process that started a container.
	ownerLabel = "grabbench.pid"

	// supervisor runs the server until it ends or standard input does. The
	// engine closes that input when our process goes away, however it goes.
	supervisor = `server=$(command -v valkey-server || command -v redis-server) ||
	{ echo "the image has no redis-server or valkey-server"; exit 1; }
exec 3<&0
"$server" "$@" &
pid=$!
{ read -r _ <&3; kill -9 $pid; } &
wait $pid`
)

// Start runs Redis or Valkey in a container that only loopback reaches, until
// the Target is closed or this process ends. ctx bounds only the start.
//
// The image needs sh, and redis-server or valkey-server. The empty name means
// LocalImage if the engine has it, and otherwise OfficialImage. note is told
// when a pull begins.
func Start(ctx context.Context, image string, note func(string)) (*target.Target, error) {
	e, err := findEngine(ctx)
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	defer e.Close() //nolint:errcheck // only drops idle connections
	if image, err = e.provideImage(ctx, image, note); err != nil {
		return nil, causeOr(ctx, err)
	}
	return spawn.OnFreePort(func(port int) (*target.Target, error) { return e.start(ctx, image, port) })
}

// redisContainer is a container from before it is created until it is removed.
type redisContainer struct {
	engine engine
	name   string // chosen by us, so that a create with no answer can be undone
	log    *spawn.Log
	exited chan struct{}
	detach func()
}

func (e engine) start(ctx context.Context, image string, port int) (*target.Target, error) {
	c := &redisContainer{
		engine: e, name: "grabbench-" + rand.Text()[:12],
		log: spawn.NewLog(), exited: make(chan struct{}), detach: func() {},
	}
	addr, err := c.run(ctx, image, port)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("run %s: %w", image, err), c.remove())
	}
	return target.Adopt(ctx, addr, target.Container, c.remove)
}

// run returns the server's address once it is ready.
func (c *redisContainer) run(ctx context.Context, image string, port int) (string, error) {
	// The engine carries on with a request that its client has dropped, and
	// the container would appear after we had looked for it to remove it.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
	defer cancel()

	created, err := c.engine.CreateContainer(steady, c.request(image, port))
	if err != nil {
		return "", err
	}
	if err := c.attach(steady); err != nil {
		return "", err
	}
	if err := created.Start(steady); err != nil {
		return "", err
	}
	if err := c.log.Wait(ctx, c.exited); err != nil {
		return "", err
	}
	hostPort := strconv.Itoa(port)
	if !c.engine.sharesLoopback {
		published, err := created.MappedPort(steady, hostPort+"/tcp")
		if err != nil {
			return "", err
		}
		hostPort = published.Port()
	}
	return net.JoinHostPort(spawn.Loopback, hostPort), nil
}

func (c *redisContainer) request(image string, port int) testcontainers.ContainerRequest {
	args := spawn.Args(spawn.Loopback, port)
	exposed := strconv.Itoa(port) + "/tcp"
	if !c.engine.sharesLoopback {
		// Published traffic arrives on the container's own interface.
		args = append(spawn.Args("0.0.0.0", port), "--protected-mode", "no")
	}
	return testcontainers.ContainerRequest{
		Name:         c.name,
		Image:        image,
		Entrypoint:   []string{"sh", "-c", supervisor, "sh"},
		Cmd:          args,
		Labels:       map[string]string{ownerLabel: strconv.Itoa(os.Getpid())},
		ExposedPorts: []string{exposed}, // or every port of the image would be published
		ConfigModifier: func(config *container.Config) {
			config.User = "65534:65534" // nobody
			config.OpenStdin, config.StdinOnce = true, true
		},
		HostConfigModifier: func(host *container.HostConfig) {
			host.AutoRemove = true
			if c.engine.sharesLoopback {
				host.NetworkMode = network.NetworkHost
				return
			}
			host.PortBindings = network.PortMap{
				network.MustParsePort(exposed): {{HostIP: netip.MustParseAddr(spawn.Loopback), HostPort: "0"}},
			}
		},
	}
}

// attach holds the container's input open, and copies its output to the log.
func (c *redisContainer) attach(ctx context.Context) error {
	streams, err := contained(ctx, func() (client.ContainerAttachResult, error) {
		return c.engine.Client().ContainerAttach(ctx, c.name,
			client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	})
	if err != nil {
		return err
	}
	go func() {
		defer close(c.exited)
		_, _ = stdcopy.StdCopy(c.log, c.log, streams.Reader) // ends in an error once detached
	}()
	c.detach = func() {
		streams.Close()
		<-c.exited
	}
	return nil
}

// remove kills the container and returns once it and its volumes are gone.
func (c *redisContainer) remove() error {
	defer c.engine.Close() //nolint:errcheck // only drops idle connections
	defer c.detach()
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	for {
		_, err := c.engine.Client().ContainerRemove(ctx, c.name,
			client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case err == nil, errdefs.IsNotFound(err):
			return nil
		case errdefs.IsConflict(err): // it has ended, and the engine is removing it
			time.Sleep(20 * time.Millisecond)
		default:
			return fmt.Errorf("remove the container %s: %w", c.name, err)
		}
	}
}
