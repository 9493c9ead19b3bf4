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

// probe runs ask on a client of its own, and explains what goes wrong.
func (t *Target) probe(ctx context.Context, ask func(context.Context, *redis.Client) error) error {
	options := t.Options()
	options.ContextTimeoutEnabled = true
	client := redis.NewClient(options)

	// The caller's deadline is kept off the socket, where it would look like a
	// silent server.
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
	defer cancel()
	// Cancelling a context does not interrupt a read; closing the client does.
	defer context.AfterFunc(ctx, func() {
		cancel()
		_ = client.Close()
	})()
	err := ask(limited, client)
	_ = client.Close()

	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("cannot use Redis at %s: %s", t.Server.Address, t.explain(limited, err))
	}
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
	case hello["mode"] == "cluster":
		return errCluster
	case hello["mode"] == "sentinel":
		return errSentinel
	case hello["role"] == "replica":
		return errReplica
	}

	// XX on a key that does not exist writes nothing, yet is refused wherever a
	// write would be: by an ACL, a full memory, a failed save or a busy script.
	err = client.Do(ctx, "SET", "grabbench:probe:"+rand.Text(), "", "XX").Err()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}
