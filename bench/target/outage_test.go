package target_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"example.com/grabbench/bench/target"
	"example.com/grabbench/bench/target/targettest"
)

var topologies = []target.Topology{target.Single, target.Sentinel, target.Cluster}

// onEach runs a test on a fresh Redis of each topology, all at once: they
// mostly wait, so they are kept out of the limit on parallel tests.
func onEach(t *testing.T, topologies []target.Topology, test func(*testing.T, *target.Target)) {
	t.Parallel()
	done := make(chan bool)
	for _, topology := range topologies {
		go func() {
			done <- t.Run(string(topology), func(t *testing.T) { test(t, targettest.StartTopology(t, topology)) })
		}()
	}
	for range topologies {
		<-done
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func plan(t *testing.T, server *target.Target, how target.Crash) *target.Outage {
	t.Helper()
	outage, err := server.PlanCrash(t.Context(), how)
	must(t, err)
	// The crash falls on the primary that was written to.
	must(t, targettest.Primary(t, server, "key").Incr(t.Context(), "{key}written").Err())
	return outage
}

func TestCrashesInARow(t *testing.T) {
	onEach(t, topologies, func(t *testing.T, server *target.Target) {
		for _, how := range []target.Crash{target.AOF, target.Failover, target.PowerCut, target.Failover, target.Snapshot} {
			if how != target.Failover || server.Server.Topology != target.Single {
				began := time.Now()
				targettest.CheckCrash(t, server, how)
				t.Log(how, time.Since(began))
			}
		}
	})
}

func TestMendFromAnyPoint(t *testing.T) {
	onEach(t, topologies[1:], func(t *testing.T, server *target.Target) {
		ctx := t.Context()
		wantCopies := func(when string, want int64, within time.Duration) {
			t.Helper()
			if got := targettest.Copies(t, server, "key", within); got != want {
				t.Fatalf("%s, %d replicas acknowledge, want %d", when, got, want)
			}
		}

		must(t, plan(t, server, target.AOF).Mend(ctx))
		if got := targettest.Primary(t, server, "key").ConfigGet(ctx, "appendonly").Val(); got["appendonly"] != "no" {
			t.Errorf("after Mend: %v", got)
		}

		outage := plan(t, server, target.Failover)
		must(t, outage.Isolate(ctx))
		wantCopies("after Isolate", 0, 2*time.Second) // a replica tries to come back every second
		must(t, outage.Mend(ctx))
		wantCopies("after Isolate and Mend", 1, time.Minute)

		outage = plan(t, server, target.Failover)
		must(t, outage.Isolate(ctx), outage.Kill(ctx))
		brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		_ = outage.Recover(brief)
		must(t, outage.Mend(ctx), outage.Mend(ctx))
		wantCopies("after an interrupted Recover and Mend", 1, time.Minute)
	})
}

func TestCrashesThatAreRefused(t *testing.T) {
	ctx, server := t.Context(), targettest.Start(t)
	_, err := server.PlanCrash(ctx, target.Failover)
	wantError(t, err, "--topology")
	_, err = server.PlanCrash(ctx, "flood")
	wantError(t, err, "flood")

	borrowed, err := target.Connect(ctx, targettest.URL(server))
	must(t, err)
	_, err = borrowed.PlanCrash(ctx, target.Snapshot)
	wantError(t, err, "started for the run")
	wantError(t, borrowed.FlushScripts(ctx), "never")
	wantError(t, borrowed.Empty(ctx, targettest.Primary(t, borrowed, "key")), "never")
}

func TestNothingRestartsAfterClose(t *testing.T) {
	ctx, server := t.Context(), targettest.Start(t)
	outage := plan(t, server, target.Snapshot)
	must(t, outage.Kill(ctx), server.Close())
	wantError(t, outage.Mend(ctx))
	_, err := target.Connect(ctx, targettest.URL(server))
	wantError(t, err, "unreachable")
}
