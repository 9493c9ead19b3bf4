package reports

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// writer fills a table. join makes one cell, safe for the format, from its lines.
func (g grid) writer(join func(lines []string) string) table.Writer {
	w := table.NewWriter()
	var columns []table.ColumnConfig
	for i := g.Words; i < len(g.Header); i++ {
		columns = append(columns, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	w.SetColumnConfigs(columns)
	w.AppendHeader(each(g.Header, func(name string) any { return join([]string{name}) }))
	for _, row := range g.Rows {
		w.AppendRow(each(row, func(c cell) any { return join(append([]string{c.Text}, c.Under...)) }))
	}
	return w
}

const widestCell = 40

// fitted returns a grid as lines for the terminal. One that is too wide has its
// headings wrapped, then its columns closed up, and at last is cut in two.
func (g grid) fitted(width int) []string {
	for _, layout := range []struct {
		gap          string
		wrapHeadings bool
	}{{"  ", false}, {"  ", true}, {" ", true}} {
		lines := g.layOut(layout.gap, layout.wrapHeadings)
		if len(g.Header) <= 2 || text.LongestLineLen(strings.Join(lines, "\n")) <= width {
			return lines
		}
	}
	left, right := []int{0}, []int{0}
	for i := 1; i < len(g.Header); i++ {
		if i <= len(g.Header)/2 {
			left = append(left, i)
		} else {
			right = append(right, i)
		}
	}
	return slices.Concat(g.pick(left).fitted(width), []string{""}, g.pick(right).fitted(width))
}

// headingWord ends where a heading may be broken: lost-|reply|=0.05.
var headingWord = regexp.MustCompile(`=?[^ =+/,-]+[+/,-]*|[=+/,-]`)

func (g grid) layOut(gap string, wrapHeadings bool) []string {
	w := g.writer(func(lines []string) string {
		return strings.Join(each(lines, func(line string) string { return wrapCell(Plain(line)) }), "\n")
	})
	if wrapHeadings {
		w.ResetHeaders()
		w.AppendHeader(each(g.Header, func(name string) any {
			return strings.Join(each(headingWord.FindAllString(Plain(name), -1), wrapCell), "\n")
		}))
	}
	style := table.StyleDefault
	style.Options = table.Options{SeparateHeader: true, SeparateColumns: true}
	style.Box.PaddingLeft, style.Box.PaddingRight = "", ""
	style.Box.MiddleVertical, style.Box.MiddleSeparator = gap, gap
	style.Format.Header = text.FormatDefault
	w.SetStyle(style)
	w.SuppressTrailingSpaces()
	return strings.Split(w.Render(), "\n")
}

func wrapCell(line string) string { return strings.Join(hang(line, "", widestCell), "\n") }
