package result

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tree(t *testing.T, text []byte) (value any) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// The stored results were written by real runs. They must never be edited: every
// later release has to read them whole.
func TestStoredResultsAreReadWhole(t *testing.T) {
	kinds := map[Kind]bool{}
	for _, path := range must(filepath.Glob("testdata/format-*/*.json")) {
		result, err := Read(path)
		if err != nil {
			t.Fatal(err)
		}
		kinds[result.Kind] = true
		var written bytes.Buffer
		if err := Write(&written, result); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(tree(t, must(os.ReadFile(path))), tree(t, written.Bytes())); diff != "" {
			t.Errorf("%s changes when it is read and written:\n%s", path, diff)
		}
	}
	if len(kinds) != 5 {
		t.Errorf("only these kinds are stored: %v", kinds)
	}
}

func TestReadNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		``:                                     "is not a grabbench result",
		`{"format": 1, "runs": [{"verdict": "`: "is not a grabbench result",
		`{"name": "package"}`:                  "no format or no runs",
		`{"format": 1, "runs": [{}]}`:          "run 1 has no verdict",
		`{"format": 2, "runs": "changed"}`:     "upgrade it",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("%q gave %v, want the path and %q", text, err, want)
		}
	}
}
