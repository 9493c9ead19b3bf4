package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const probeTimeout = 3 * time.Second

// A question is put to one server, on a client that is closed afterwards.
type question func(context.Context, *redis.Client) error

// visit puts a question on a connection of its own, and gives up when ctx ends.
func visit(ctx context.Context, options *redis.Options, ask question) error {
	options.ContextTimeoutEnabled = true
	client := redis.NewClient(options)
	defer client.Close() //nolint:errcheck // it may be closed already
	// Cancelling a context does not interrupt a read; closing the client does.
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			_ = client.Close()
		}
	})()
	return ask(ctx, client)
}

// probe is a brief visit that explains what goes wrong.
func (t *Target) probe(ctx context.Context, options *redis.Options, ask question) error {
	// The caller's deadline is kept off the socket, where it would look like a
	// silent server.
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	switch err := visit(limited, options, ask); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("cannot use Redis at %s: %s", options.Addr, t.explain(limited, options.Addr, err))
	}
}

// probePrimaries probes each primary in turn.
func (t *Target) probePrimaries(ctx context.Context, ask question) error {
	addrs, err := t.primaries(ctx)
	for i := 0; err == nil && i < len(addrs); i++ {
		err = t.probe(ctx, t.endpoint.at(addrs[i]), ask)
	}
	return err
}

// identify fills in the server's name and version, and checks that it can host
// a sale. It asks with HELLO, which no ACL can forbid.
func (t *Target) identify(ctx context.Context, client *redis.Client) error {
	reply, err := client.Do(ctx, "HELLO", 2).Slice()
	if err != nil {
		return err
	}
	hello := map[string]string{}
	for i := 0; i+1 < len(reply); i += 2 {
		hello[fmt.Sprint(reply[i])] = fmt.Sprint(reply[i+1])
	}
	switch hello["server"] {
	case "":
		return errNotRedis
	case Miniredis:
		t.Server.Name = Miniredis // the version that it gives is of the Redis it imitates
	case "valkey":
		t.Server.Name, t.Server.Version = "Valkey", hello["version"]
	default:
		t.Server.Name, t.Server.Version = "Redis", hello["version"]
	}
	switch {
	case hello["mode"] == "cluster" && t.Server.Topology != Cluster:
		return errCluster
	case hello["mode"] == "sentinel":
		return errSentinel
	case hello["role"] == "replica":
		return errReplica
	}

	// XX on a key that does not exist writes nothing, yet is refused wherever a
	// write would be: by an ACL, a full memory, a failed save or a busy script.
	err = client.Do(ctx, "SET", "grabbench:probe:"+rand.Text(), "", "XX").Err()
	if errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "MOVED") || redis.HasErrorPrefix(err, "ASK") {
		return nil
	}
	return err
}
