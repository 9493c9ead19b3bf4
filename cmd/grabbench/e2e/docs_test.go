//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// A page is what the tests need of a Markdown file.
type page struct {
	blocks         []block
	links, anchors []string
}

type block struct {
	language, text string
	line           int // of the first line inside the fence
}

// pageNames returns paths from the root of the checkout.
func pageNames(t *testing.T) (names []string) {
	for _, pattern := range []string{"README.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		must(t, err)
		for _, path := range paths {
			names = append(names, strings.TrimPrefix(path, root+"/"))
		}
	}
	if len(names) == 0 {
		t.Fatalf("there are no pages under %s", root)
	}
	return names
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

func readPage(t *testing.T, path string) (p page) {
	source, err := os.ReadFile(path)
	must(t, err)
	tree := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	must(t, ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			if lines := node.Lines(); lines.Len() > 0 {
				line := 1 + bytes.Count(source[:lines.At(0).Start], []byte("\n"))
				p.blocks = append(p.blocks, block{string(node.Language(source)), string(lines.Value(source)), line})
			}
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading: // as GitHub names it
			title := notInAnchors.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(title, " ", "-"))
		}
		return ast.WalkContinue, nil
	}))
	return p
}

// prelude stands before a page's commands. A target that is slow, or that would
// run these tests again, is only proved to exist.
const prelude = `make() {
	local word
	for word; do
		case $word in
		build | install | check | redis | *=* | -*) ;;
		*) command make -n "$@"; return ;;
		esac
	done
	if [ $# = 0 ]; then command make -n; else command make "$@"; fi
}
go() {
	if [[ $1 = test && $* = *./...* ]]; then command go list ./...; else command go "$@"; fi
}
`

var (
	savedAs         = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	callsRepository = regexp.MustCompile(`(?m)(?:^|[;&|(])\s*(?:\w+=\S*\s+)*(make|git|go|docker)(?:\s|$)`)
)

// TestDocsRun pastes each page's sh blocks into one shell, in a folder that has
// scenarios/examples and the page's named yaml blocks. A block that calls make,
// git, go or docker runs in a clone.
func TestDocsRun(t *testing.T) {
	need(t, "redis-server", "redis-cli", "curl")
	t.Parallel()
	for _, name := range pageNames(t) {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			must(t, os.CopyFS(d.path("scenarios/examples"), os.DirFS(filepath.Join(root, "scenarios/examples"))))
			script, cloned := prelude, false
			for _, b := range readPage(t, filepath.Join(root, name)).blocks {
				if file := savedAs.FindStringSubmatch(b.text); b.language == "yaml" && file != nil {
					d.write(file[1], b.text)
				}
				if b.language != "sh" {
					continue
				}
				// bash -e lets a failure before && pass, even as a block's last word.
				commands := b.text + "(exit $?)\n"
				for _, call := range callsRepository.FindAllStringSubmatch(b.text, -1) {
					if call[1] == "docker" {
						needDocker(t)
					}
				}
				if callsRepository.MatchString(b.text) {
					commands, cloned = "pushd \"$CLONE\" >/dev/null\n"+commands+"popd >/dev/null\n", true
				}
				script += fmt.Sprintf("echo '--- %s:%d' | tee /dev/stderr\n%s", name, b.line, commands)
			}
			if cloned {
				d.useClone()
			}
			if o := d.shell(script); o.status != 0 {
				t.Errorf("the last block that is named here failed with exit %d\n%s--- stdout\n%s", o.status, o.stderr, o.stdout)
			}
		})
	}
}

func TestDocsLinksResolve(t *testing.T) {
	t.Parallel()
	for _, name := range pageNames(t) {
		from := filepath.Join(root, name)
		for _, link := range readPage(t, from).links {
			to, err := url.Parse(link)
			must(t, err)
			if to.IsAbs() {
				continue
			}
			path := from
			if to.Path != "" {
				path = filepath.Join(filepath.Dir(from), to.Path)
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if to.Fragment != "" && strings.HasSuffix(path, ".md") && !slices.Contains(readPage(t, path).anchors, to.Fragment) {
				t.Errorf("%s links to %s, which has no such heading", name, link)
			}
		}
	}
}
