package reports

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jedib0t/go-pretty/v6/text"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	keep   = flag.String("keep", "", "also write each made-up result's reports under this `folder`, to look at")
)

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o666))
	}
	if diff := cmp.Diff(read(t, path), got); diff != "" {
		t.Errorf("%s differs (-want +got); if that is meant, run with -update:\n%s", path, diff)
	}
}

func checkWidth(t *testing.T, screen string) {
	t.Helper()
	for line := range strings.Lines(screen) {
		if width := text.StringWidthWithoutEscSequences(strings.TrimSuffix(line, "\n")); width > terminalWidth {
			t.Errorf("a line takes %d columns: %s", width, line)
		}
	}
}

func TestGolden(t *testing.T) {
	for name, build := range fixtures {
		t.Run(name, func(t *testing.T) {
			r := build()
			screen, dir := onTerminal(t, r), saved(t, r)
			checkWidth(t, screen)
			golden(t, name+".txt", screen)
			golden(t, name+".md", read(t, dir, "report.md"))
			if name == "paced" {
				for _, extension := range []string{".csv", ".junit.xml", ".bench.txt"} {
					golden(t, name+extension, read(t, dir, "report"+extension))
				}
			}
			if *keep != "" {
				must(t, os.MkdirAll(filepath.Join(*keep, name), 0o777))
				must(t, Save(filepath.Join(*keep, name), r))
			}
		})
	}
}
