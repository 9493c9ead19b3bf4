package strategies

import (
	"context"
	"embed"
	"errors"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
)

// goods is everything that differs between stock and packets for the strategies
// that serve both.
type goods interface {
	Store

	// look reads what an attempt would be told now. It writes nothing.
	look(ctx context.Context, client redis.Cmdable, attempt bench.Attempt) (bench.Answer, error)
	// take queues the writes of a win that look promised.
	take(ctx context.Context, pipe redis.Pipeliner, attempt bench.Attempt, promised bench.Answer)
	// supplyKey is a key that every win and every refund changes.
	supplyKey(item *bench.Item) string

	// scripts returns the script for one grab and the one for a batch.
	scripts() (single, batch bench.Script)
	// call returns the call of the single script.
	call(ctx context.Context, attempt bench.Attempt) *redis.Cmd
	// callBatch returns the call of the batch script for attempts on one item.
	callBatch(ctx context.Context, attempts []bench.Attempt) *redis.Cmd
}

//go:embed lua
var luaFiles embed.FS

func mustScript(name string) bench.Script {
	source, err := luaFiles.ReadFile("lua/" + name)
	if err != nil {
		panic(err)
	}
	return bench.NewScript(string(source))
}

// outcomeOfCode reads the codes that all the scripts answer in.
var outcomeOfCode = [256]bench.Outcome{
	'W': bench.Won, 'S': bench.SoldOut, 'D': bench.Duplicate, 'R': bench.Refused, 'E': bench.Expired,
}

func told(outcome bench.Outcome) (bench.Answer, error) { return bench.Answer{Outcome: outcome}, nil }

func failed(err error) (bench.Answer, error) { return bench.Answer{}, err }

func isNil(err error) bool { return errors.Is(err, redis.Nil) }

// read sends commands in one round trip. A missing key is not an error.
func read(ctx context.Context, client redis.Cmdable, queue func(redis.Pipeliner)) error {
	pipe := client.Pipeline()
	queue(pipe)
	cmds, _ := pipe.Exec(ctx) // its error may be a nil that hides a real one
	for _, cmd := range cmds {
		if err := cmd.Err(); err != nil && !isNil(err) {
			return err
		}
	}
	return nil
}

// transact sends commands between MULTI and EXEC, in one round trip.
func transact(ctx context.Context, client redis.Cmdable, queue func(redis.Pipeliner)) error {
	pipe := client.TxPipeline()
	queue(pipe)
	_, err := pipe.Exec(ctx)
	return err
}

// onOneConnection keeps a connection for the whole of do, as a thread-per-request
// server would. A lock holder that queued for the pool again behind everyone who
// wants the lock would barely move.
func onOneConnection[T any](ctx context.Context, client redis.UniversalClient, do func(*redis.Tx) (T, error)) (result T, err error) {
	err = client.Watch(ctx, func(conn *redis.Tx) (err error) {
		result, err = do(conn)
		return err
	})
	return result, err
}
