package reports

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"example.com/grabbench/bench/result"
)

// Markdown writes the report for a design review: the recommendation, the
// tables, each failure in plain words, and the method.
func Markdown(w io.Writer, r *result.Result) error {
	var out document
	all := contests(r)
	out.block("# grabbench report")
	out.block("## Recommendation")
	for _, c := range all {
		out.block("**%s:** %s", escape(c.scenario), escape(strings.Join(c.recommendation(), " ")))
	}
	for _, c := range all {
		out.contest(c)
	}
	out.block("## Method")
	out.bullets(method(r))
	out.block("To repeat the run:")
	out.code([]string{Plain(r.Command)})
	_, err := io.WriteString(w, strings.TrimSuffix(out.String(), "\n"))
	return err
}

type document struct{ strings.Builder }

func (d *document) contest(c contest) {
	d.block("## %s", escape(c.scenario))
	d.block("%s.", escape(c.workload()))
	d.table("", c.summary(count))
	d.table("", c.checks(count))
	d.bullets(c.gaps())
	for _, s := range c.standings {
		d.findings(s)
	}
	d.table("Money", c.packets())
	d.table("Latency by outcome", c.latencies())
	d.table("Cost of an attempt", c.costs())
}

func (d *document) findings(s standing) {
	all := findings(s.Run)
	if len(all) == 0 {
		return
	}
	d.block("### %s: %s%s", escape(s.Strategy), verdictWords[s.Verdict], s.roundsNote())
	for _, f := range all {
		d.WriteString("- " + escape(f.text) + "\n")
		for _, evidence := range f.evidence {
			d.WriteString("  - " + escape(evidence) + "\n")
		}
	}
	d.WriteString("\n")
	if transcript := s.transcript(); len(transcript) > 0 {
		d.block("The tiny sale, one request at a time:")
		d.code(transcript)
	}
}

func (d *document) block(format string, args ...any) {
	d.WriteString(fmt.Sprintf(format, args...) + "\n\n")
}

func (d *document) bullets(entries []string) {
	for _, entry := range entries {
		d.WriteString("- " + escape(entry) + "\n")
	}
	if len(entries) > 0 {
		d.WriteString("\n")
	}
}

func (d *document) table(title string, g grid) {
	if len(g.rows) == 0 {
		return
	}
	if title != "" {
		d.block("### %s", title)
	}
	d.block("%s", g.writer(func(cell string, _ int) string { return escape(cell) }).RenderMarkdown())
}

// code fences lines with more backticks than any of them holds.
func (d *document) code(lines []string) {
	body, fence := strings.Join(lines, "\n"), "```"
	for strings.Contains(body, fence) {
		fence += fence
	}
	d.block("%stext\n%s\n%s", fence, body, fence)
}

var (
	// The first branch passes over words such as sold_out, whose underscores are
	// not markup, so that the source stays readable.
	markup     = regexp.MustCompile(`[[:alnum:]]+(?:_[[:alnum:]]+)+|[\\\x60*_\[\]<>#~&$@|]|://|(?i:www\.)`)
	listMarker = regexp.MustCompile(`^(\s*\d*)([-+.)])(\s)`)
)

// escape keeps text from being read as markup, a link or a mention.
func escape(text string) string {
	escaped := markup.ReplaceAllStringFunc(Plain(text), func(match string) string {
		last := len(match) - 1
		switch {
		case match == "|":
			return "&#124;" // the table writer would escape a backslashed bar again
		case last > 0 && strings.Contains(match, "_"):
			return match
		}
		return match[:last] + `\` + match[last:]
	})
	return listMarker.ReplaceAllString(escaped, `$1\$2$3`)
}
