//go:build linux

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// clone commits the checkout as it stands, less what git ignores, and clones that.
var clone = sync.OnceValues(func() (string, error) {
	cmd := exec.Command("bash", "-ec", `
		git init -q --bare origin.git
		commit=(git --git-dir="$PWD/origin.git" --work-tree="$1" -C "$1" -c user.name=test -c user.email=test@example.com)
		"${commit[@]}" add -A
		"${commit[@]}" commit -qm snapshot
		git clone -q origin.git grabbench`, "bash", root)
	cmd.Dir, cmd.Env = scratch, append(cmd.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	if text, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cloning: %w\n%s", err, text)
	}
	return filepath.Join(scratch, "grabbench"), nil
})

// cloneInUse makes tests take turns. A clone for each would be compiled for each.
var cloneInUse sync.Mutex

// useClone sets $CLONE to a git clone that is the test's alone until it ends,
// and GOBIN to the desk's folder "gobin".
func (d *desk) useClone() {
	d.t.Helper()
	need(d.t, "git", "make", "redis-server", "redis-cli", "redis-benchmark")
	dir, err := clone()
	must(d.t, err)
	cloneInUse.Lock()
	d.t.Cleanup(func() {
		defer cloneInUse.Unlock()
		d.shell(`cd "$CLONE"; git reset -q --hard; git clean -qfdx -e /bin`).wantExit(0)
	})
	// The make that runs these tests must not pass its flags on.
	d.env = append(d.env, "CLONE="+dir, "GOBIN="+d.path("gobin"), "MAKEFLAGS=", "MAKELEVEL=")
}

func TestMakeInstallFromAFreshClone(t *testing.T) {
	d := newDesk(t)
	d.useClone()
	d.shell(`make -C "$CLONE" install; mkdir elsewhere`).wantExit(0)
	// With the clone out of the way, the program must carry all that it needs.
	d.shell(`mv "$CLONE" "$CLONE.away"; trap 'mv "$CLONE.away" "$CLONE"' EXIT
		cd elsewhere; ../gobin/grabbench "$@"`, smallSale("red-packet", "--strategy", "lua")...).wantExit(0).wantText("lua: pass")
}

func TestMakeCheckGatesAndMakeBenchCompares(t *testing.T) {
	d := newDesk(t)
	d.useClone()
	run := func(args ...string) outcome {
		return d.shell(`cd "$CLONE"; make "$@" FLAGS="--redis process --stock 20 --users 100 --connections 50"`, args...)
	}
	run("check", "STRATEGY=lua").wantExit(0).wantText("lua: pass")
	run("check", "STRATEGY=naive").wantExit(2).wantText("naive failed", "Error 1") // make's status for any failure
	run("bench").wantExit(0).wantText("flash-sale, naive: fail", "red-packet, lua-batch: pass")
	if o := d.shell(`git -C "$CLONE" status --short`).wantExit(0); o.stdout != "" {
		t.Errorf("make left files that git does not ignore:\n%s", o.stdout)
	}
}
