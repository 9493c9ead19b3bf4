package benchtest_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/redis/go-redis/v9"

	"example.com/grabbench/bench"
	"example.com/grabbench/bench/benchtest"
)

var takeCoupon = redis.NewScript(`
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return 'again' end
if tonumber(redis.call('GET', KEYS[1])) < 1 then return 'gone' end
redis.call('DECR', KEYS[1])
redis.call('SADD', KEYS[2], ARGV[1])
return 'ok'`)

var coupons = benchtest.Funcs{
	Name: "coupons",
	Start: func(ctx context.Context, client redis.UniversalClient, item *bench.Item) error {
		return client.Set(ctx, item.Key+":left", item.Stock, 0).Err()
	},
	Grab: func(ctx context.Context, client redis.UniversalClient, attempt bench.Attempt) (bench.Answer, error) {
		keys := []string{attempt.Item.Key + ":left", attempt.Item.Key + ":owners"}
		reply, err := takeCoupon.Run(ctx, client, keys, attempt.User).Text()
		outcomes := map[string]bench.Outcome{"ok": bench.Won, "gone": bench.SoldOut, "again": bench.Duplicate}
		return bench.Answer{Outcome: outcomes[reply]}, err
	},
	Read: func(ctx context.Context, client redis.UniversalClient, item *bench.Item) (bench.State, error) {
		left, err := client.Get(ctx, item.Key+":left").Int64()
		if err != nil {
			return bench.State{}, err
		}
		owners, err := client.SMembers(ctx, item.Key+":owners").Result()
		return bench.State{Remaining: &left, Records: bench.Winners(owners...)}, err
	},
}

func TestCoupons(t *testing.T) {
	benchtest.Check(t, coupons, benchtest.Config{Stock: 100, Users: 2000})
}

// In a test, call benchtest.Check(t, coupons, config) instead.
func ExampleRun() {
	r, err := benchtest.Run(context.Background(), coupons, benchtest.Config{Stock: 50, Users: 500})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Runs[0].Verdict, r.Runs[0].UnitsWon)
	// Output: pass 50
}

// This strategy opens its sale with one unit too many.
func ExampleRun_oversell() {
	generous := coupons
	generous.Read = nil
	generous.Start = func(ctx context.Context, client redis.UniversalClient, item *bench.Item) error {
		return client.Set(ctx, item.Key+":left", item.Stock+1, 0).Err()
	}
	r, err := benchtest.Run(context.Background(), generous, benchtest.Config{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Runs[0].Verdict, r.Runs[0].Failures())
	// Output: fail [oversell]
}
