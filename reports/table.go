package reports

import (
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

// whole returns a grid as lines for the terminal. One that is too wide has its
// columns closed up, then its headings stacked. If that is not enough it is nil.
func (g grid) whole(width int) []string {
	for _, layOut := range []func() []string{
		func() []string { return g.layOut("  ") },
		func() []string { return g.layOut(" ") },
		func() []string { return g.stacked("  ") },
		func() []string { return g.stacked(" ") },
	} {
		if lines := layOut(); lines != nil && (len(g.Header) <= 2 || text.LongestLineLen(strings.Join(lines, "\n")) <= width) {
			return lines
		}
	}
	return nil
}

// fitted is whole, but cuts a grid in two for as long as it is too wide.
func (g grid) fitted(width int) []string {
	if lines := g.whole(width); lines != nil {
		return lines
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

// stacked gives each heading a line of its own, which ends above its column:
//
//	          second
//	     first     |
//	name     |     |
//
// It returns nil unless every column but the first holds figures, and every heading has room.
func (g grid) stacked(gap string) []string {
	headings := g.Header[1:]
	g.Header = append(g.Header[:1:1], slices.Repeat([]string{"|"}, len(headings))...)
	lines := g.layOut(gap)
	var stairs []string
	end := len(lines[0])
	for _, heading := range slices.Backward(each(headings, Plain)) {
		end = strings.LastIndex(lines[0][:end], "|")
		room := end + 1 - text.StringWidthWithoutEscSequences(heading)
		if g.Words > 1 || room < 0 {
			return nil
		}
		stairs = append(stairs, strings.Repeat(" ", room)+heading+lines[0][end+1:])
	}
	return append(stairs, lines...)
}

func (g grid) layOut(gap string) []string {
	w := g.writer(func(lines []string) string {
		return strings.Join(each(lines, func(line string) string { return wrapCell(Plain(line)) }), "\n")
	})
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
