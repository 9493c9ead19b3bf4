// Package targettest gives tests a real Redis.
package targettest

import (
	"errors"
	"os"
	"testing"

	"example.com/grabbench/bench/target"
	"example.com/grabbench/bench/target/spawn"
)

// Start runs a redis-server of the test's own until the test ends. With none on
// PATH it skips the test, or fails it under CI=true.
func Start(t testing.TB) *target.Target {
	t.Helper()
	process := StartWith(t)
	started, err := target.Adopt(t.Context(), process.Addr, target.Process, process.Stop)
	if err != nil {
		t.Fatal(err)
	}
	return started
}

// StartWith is Start with extra server arguments, as in "--requirepass", "pw".
// It does not connect, so the server may be one that refuses. Stop kills the
// server before the test ends.
func StartWith(t testing.TB, args ...string) *spawn.Process {
	t.Helper()
	process, err := spawn.Start(t.Context(), args...)
	if errors.Is(err, spawn.ErrNotInstalled) {
		Missing(t, err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := process.Stop(); err != nil {
			t.Error(err)
		}
	})
	return process
}

// Missing ends a test that has no real Redis to run on: it skips the test, or
// fails it under CI=true.
func Missing(t testing.TB, reason error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// URL returns the URL of a server from Start.
func URL(t *target.Target) string { return "redis://" + t.Server.Address }
