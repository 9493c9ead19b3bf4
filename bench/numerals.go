package bench

import (
	"strconv"
	"strings"
)

// numerals holds the decimal forms of 0 to n in one string, so that naming a
// user or a request allocates nothing and the name stays valid forever.
type numerals struct {
	text  string
	width int
}

func newNumerals(n int) numerals {
	width := len(strconv.Itoa(n))
	var text strings.Builder
	text.Grow((n + 1) * width)
	cell := make([]byte, width)
	for i := range n + 1 {
		strconv.AppendInt(cell[:0], int64(i), 10)
		text.Write(cell)
	}
	return numerals{text.String(), width}
}

func (n numerals) of(i int) string {
	digits := n.width
	for digits > 1 && n.text[i*n.width+digits-1] == 0 {
		digits--
	}
	return n.text[i*n.width:][:digits]
}
