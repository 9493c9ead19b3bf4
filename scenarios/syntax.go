package scenarios

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

var yamlPreamble = regexp.MustCompile(`^yaml: (unmarshal errors:\s+)?(line \d+: )?`)

// syntaxError words the YAML library's complaint about a file.
func syntaxError(path string, text []byte, err error) error {
	// The library gives no line, or that of the block around the mistake. The
	// mistake is on the first line after which it already makes this complaint.
	ends := []int{0}
	for line := range bytes.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	number := 1 + sort.Search(len(ends)-2, func(i int) bool {
		early := yaml.Unmarshal(text[:ends[i+1]], &yaml.Node{})
		return early != nil && early.Error() == err.Error()
	})
	line := string(text[ends[number-1]:ends[number]])

	complaint, hint := yamlPreamble.ReplaceAllString(err.Error(), ""), ""
	switch {
	case strings.Contains(complaint, "UTF-8"), strings.Contains(complaint, "control characters"):
		hint = "; save the file as UTF-8"
	case strings.Contains(complaint, "expected ','") && strings.Contains(line, "${"):
		hint = `; inside [ ] or { } a variable needs quotes, as in "${user}"`
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		hint = "; indent with spaces, not tabs"
	case strings.Contains(complaint, "escape"):
		hint = "; put a pattern or a Windows path in 'single quotes'"
	}
	return fmt.Errorf("%s:%d: %s%s", path, number, complaint, hint)
}
