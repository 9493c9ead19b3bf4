package target_test

import (
	"testing"

	"example.com/grabbench/bench/target/targettest"
)

func TestStart(t *testing.T) {
	started := targettest.Start(t)
	if err := started.CheckRoom(t.Context(), 100); err != nil || started.Server.Version == "" {
		t.Fatal(started.Server, err)
	}
}
