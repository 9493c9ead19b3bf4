// Package target is the Redis that a run is aimed at: one given by URL, or one
// started for the run. It never flushes or reconfigures a server.
package target

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"example.com/grabbench/bench/target/spawn"
)

// Via says how a server was reached.
type Via string

// The ways to reach a server.
const (
	Container Via = "container"
	Process   Via = "process"
	Embedded  Via = "embedded"
	URL       Via = "url"
)

// Topology is how many servers there are, and in what roles.
type Topology string

// The topologies.
const (
	Single   Topology = "single"
	Sentinel Topology = "sentinel"
	Cluster  Topology = "cluster"
)

// Miniredis is the Name of the imitation Redis, whose timings mean nothing.
const Miniredis = "miniredis"

// Server describes a server for reports.
type Server struct {
	Name    string `json:"name"`    // "Redis", "Valkey" or Miniredis
	Version string `json:"version"` // empty for miniredis
	Via     Via    `json:"via"`
	Address string `json:"address"` // host:port, never with credentials

	Topology Topology `json:"topology"`
}

// Target is a server that has answered and takes writes. It holds no
// connections: make clients from Options.
type Target struct {
	Server Server

	endpoint *redis.Options // only the address, credentials, database and TLS are used
	stop     func() error
}

const dialTimeout = 2 * time.Second

// Connect checks someone else's Redis. It fails within about three seconds, with
// an error that gives the cause and the cure but no credentials.
func Connect(ctx context.Context, url string) (*Target, error) {
	endpoint, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	return open(ctx, endpoint, URL, func() error { return nil })
}

// StartProcess runs redis-server or valkey-server from PATH as a child
// process, until Close. ctx bounds only the start.
func StartProcess(ctx context.Context) (*Target, error) {
	process, err := spawn.Start(ctx)
	if err != nil {
		return nil, err
	}
	return Adopt(ctx, process.Addr, Process, process.Stop)
}

// Adopt makes a Target of a server that the caller has started at addr. It
// calls stop once: on Close, or before it returns an error.
func Adopt(ctx context.Context, addr string, via Via, stop func() error) (*Target, error) {
	return open(ctx, &redis.Options{Addr: addr}, via, stop)
}

func open(ctx context.Context, endpoint *redis.Options, via Via, stop func() error) (*Target, error) {
	t := &Target{
		Server:   Server{Via: via, Address: endpoint.Addr, Topology: Single},
		endpoint: endpoint,
		stop:     sync.OnceValue(stop),
	}
	if err := t.probe(ctx, t.identify); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// Options returns fresh options for redis.NewClient. The client sends no
// command twice, keeps one pool, dials once and speaks RESP2, which spares it a
// check for push messages on every command. Callers set the pool's size and
// the time-outs.
func (t *Target) Options() *redis.Options {
	return &redis.Options{
		Addr:              t.endpoint.Addr,
		Username:          t.endpoint.Username,
		Password:          t.endpoint.Password,
		AuthEmptyPassword: t.endpoint.AuthEmptyPassword,
		DB:                t.endpoint.DB,
		TLSConfig:         t.endpoint.TLSConfig.Clone(),

		Protocol:                 2,
		MaxRetries:               -1,
		PipelinePoolSize:         -1,
		DialTimeout:              dialTimeout,
		DialerRetries:            1, // counts attempts
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

// Disposable reports whether the server was started for this run, so that
// nobody else depends on it.
func (t *Target) Disposable() bool { return t.Server.Via != URL }

// Close stops a disposable server at once, and leaves any other alone. It may
// be called more than once.
func (t *Target) Close() error { return t.stop() }
