package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the end of a message about a word that is not among the
// choices: the nearest if one is close, and otherwise all of them.
func Suggest[Word ~string](word Word, choices []Word) string {
	if len(choices) == 0 {
		return ""
	}
	typed := strings.ToLower(string(word[:min(len(word), 100)]))
	distance := func(choice Word) int { return levenshtein.ComputeDistance(typed, strings.ToLower(string(choice))) }
	nearest := slices.MinFunc(choices, func(a, b Word) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(typed)/3) {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return "; the choices are " + strings.Join(names, ", ")
}
