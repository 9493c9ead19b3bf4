package docker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
)

const findTimeout = 4 * time.Second

// engine is a Docker engine on this machine that has answered.
type engine struct {
	*testcontainers.DockerProvider
	// sharesLoopback is true if a container on the host network has this
	// process's 127.0.0.1, so that no docker-proxy need stand in between.
	sharesLoopback bool
}

// configureLibrary sets what testcontainers takes only globally. Its reaper is
// one more image to pull, and our containers remove themselves.
var configureLibrary = sync.OnceValue(func() error {
	log.SetDefault(log.NewNoopLogger())
	return os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
})

func findEngine(ctx context.Context) (engine, error) {
	if err := configureLibrary(); err != nil {
		return engine{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, findTimeout, fmt.Errorf("no answer in %s", findTimeout))
	defer cancel()
	found, err := contained(ctx, func() (engine, error) {
		provider, err := testcontainers.NewDockerProvider()
		if err != nil {
			return engine{}, err
		}
		defer provider.Close() //nolint:errcheck // only drops idle connections
		info, err := provider.Client().Info(ctx, client.InfoOptions{})
		if err != nil {
			return engine{}, err
		}
		host := provider.Client().DaemonHost()
		if !isLocal(host) {
			return engine{}, errors.New("it is on another machine, whose loopback cannot be reached")
		}
		return engine{provider, sharesLoopback(runtime.GOOS, host, info.Info)}, nil
	})
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // a line for each place that was tried
		return engine{}, fmt.Errorf("no usable Docker engine (%s); see `docker info`", cause)
	}
	return found, nil
}

func isLocal(host string) bool {
	u, err := url.Parse(host)
	return err == nil && (u.Scheme == "unix" || u.Scheme == "npipe" ||
		u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

func sharesLoopback(goos, host string, info system.Info) bool {
	return goos == "linux" && strings.HasPrefix(host, "unix://") &&
		!strings.Contains(info.OperatingSystem, "Docker Desktop") &&
		!slices.Contains(info.SecurityOptions, "name=rootless")
}

// contained makes a call into testcontainers that takes no notice of a context
// and may panic. A call that outlasts ctx is left behind.
func contained[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var result, zero T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%v", cause)
			}
			done <- err
		}()
		result, err = call()
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}
