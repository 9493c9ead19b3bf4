// Package reports turns a result into views of it, one file to a format. Every
// report is a function of the result alone.
package reports

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Plain makes text safe for one line of a terminal: line breaks, escape
// sequences and direction overrides are spelled out.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return plain.String()
}

// none stands where there is no figure.
const none = "-"

func count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

func rate(perSecond float64) string { return count(int64(math.Round(perSecond))) }

// counted is a count and its noun, which is given in the plural.
func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		noun = strings.TrimSuffix(noun, "s")
	}
	return count(n) + " " + noun
}

// figure keeps three significant digits, and all of a whole part.
func figure(value float64) string {
	if value == 0 || math.Abs(value) >= 100 {
		return rate(value)
	}
	return strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(math.Abs(value)))), 64)
}

func duration(milliseconds float64) string {
	if milliseconds >= 1000 {
		return figure(milliseconds/1000) + " s"
	}
	return figure(milliseconds) + " ms"
}

func money(cents int64) string {
	if cents < 0 {
		return "-" + money(-max(cents, -math.MaxInt64))
	}
	return fmt.Sprintf("%s.%02d", count(cents/100), cents%100)
}

// list joins words as a sentence would.
func list[Word ~string](words []Word) string {
	var joined strings.Builder
	for i, word := range words {
		if i > 0 && i == len(words)-1 {
			joined.WriteString(" and ")
		} else if i > 0 {
			joined.WriteString(", ")
		}
		joined.WriteString(string(word))
	}
	return joined.String()
}

// sentence gives a clause its capital and its full stop.
func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	if first := clause[0]; first >= 'a' && first <= 'z' {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return strings.TrimSuffix(clause, ".") + "."
}
