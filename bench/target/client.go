package target

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Dial opens a connection. It is the type of go-redis's Dialer.
type Dial = func(ctx context.Context, network, addr string) (net.Conn, error)

// ClientConfig is what differs between a target's clients.
type ClientConfig struct {
	// Connections is the size of the pool, for each primary. The default is 1.
	Connections int
	// Retries is how often go-redis may resend a command by itself.
	Retries int
	// ReplyTimeout defaults to 30 seconds.
	ReplyTimeout time.Duration
	// PoolTimeout defaults to an hour: a crowd's wait for a connection is
	// latency, not an error.
	PoolTimeout time.Duration
	// Wrap, if set, stands before each connection that carries commands.
	Wrap func(Dial) Dial
}

// NewClient returns a client of the right kind for the target's topology.
func (t *Target) NewClient(config ClientConfig) redis.UniversalClient {
	options := t.Options()
	options.PoolSize, options.PoolTimeout = max(config.Connections, 1), cmp.Or(config.PoolTimeout, time.Hour)
	options.ReadTimeout = cmp.Or(config.ReplyTimeout, 30*time.Second)
	options.WriteTimeout, options.MaxRetries = options.ReadTimeout, cmp.Or(config.Retries, -1)
	if config.Wrap != nil {
		options.Dialer = config.Wrap(redis.NewDialer(options))
	}
	return redis.NewClient(options)
}

// Addr returns the host:port of the primary as it is now, or of one of a
// cluster's primaries.
func (t *Target) Addr(context.Context) (string, error) { return t.Server.Address, nil }

// Empty deletes every key and function of a disposable target.
func (t *Target) Empty(ctx context.Context, client redis.UniversalClient) error {
	if !t.Disposable() {
		return errors.New("a Redis given by URL is never emptied")
	}
	_ = client.FunctionFlush(ctx).Err() // servers before 7.0 have no functions
	return client.FlushAll(ctx).Err()
}
