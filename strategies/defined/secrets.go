package defined

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/grabbench/bench"
)

// A value shorter than this cannot be told from ordinary text in a reply. It is
// still hidden in the requests that a transcript shows.
const shortestSecret = 4

// secrets hides values from the environment and tokens in text that came back
// from a target, which may echo them. There may be millions, and more may be
// captured during the load, so neither add nor hide slows down with their number.
type secrets struct {
	mu     sync.RWMutex
	values map[string]struct{}
	// lengths lists, in order, the lengths of the values that start with each key.
	lengths map[string][]int
}

func newSecrets() *secrets {
	return &secrets{values: map[string]struct{}{}, lengths: map[string][]int{}}
}

func (s *secrets) add(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range formsOf(value) {
		if len(form) < shortestSecret {
			continue
		}
		s.values[form] = struct{}{}
		start := form[:shortestSecret]
		if at, found := slices.BinarySearch(s.lengths[start], len(form)); !found {
			s.lengths[start] = slices.Insert(s.lengths[start], at, len(form))
		}
	}
}

// formsOf returns the ways in which a value, or the secret part of it, may be echoed.
func formsOf(value string) []string {
	forms := []string{
		value, url.QueryEscape(value), url.PathEscape(value), escapeJSON(value), html.EscapeString(value), strings.ReplaceAll(value, "/", `\/`),
	}
	// A log is hidden line by line, and an error names only a URL's host.
	forms = append(forms, strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })...)
	if _, token, ok := strings.Cut(value, "Bearer "); ok {
		forms = append(forms, token)
	}
	if strings.Contains(value, "://") {
		if address, err := url.Parse(value); err == nil {
			password, _ := address.User.Password()
			forms = append(forms, address.Host, address.Hostname(), password)
		}
	}
	return slices.Compact(forms)
}

// hide puts *** in place of each stretch of text that secrets cover.
func (s *secrets) hide(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.values) == 0 {
		return text
	}
	var hidden strings.Builder
	done := 0
	for i := 0; i+shortestSecret <= len(text); i++ {
		if length := s.longestAt(text[i:]); length > 0 {
			if i >= done {
				hidden.WriteString(text[done:i] + "***")
			}
			done = max(done, i+length)
		}
	}
	return hidden.String() + text[done:]
}

func (s *secrets) longestAt(text string) int {
	for _, length := range slices.Backward(s.lengths[text[:shortestSecret]]) {
		if _, found := s.values[text[:min(length, len(text))]]; found && length <= len(text) {
			return length
		}
	}
	return 0
}

// quote prepares a target's text for a message. It hides before it clips, or
// half a secret could be left.
func (s *secrets) quote(text string) string {
	return bench.Clip(labelledSecret.ReplaceAllString(s.hide(text), "$1$2***"))
}

// labelledSecret finds, in JSON or a query, a token that the file never captured,
// such as the refresh token in the reply to a login.
var labelledSecret = regexp.MustCompile(`(?i)((?:token|secret|password|api_?key)"\s*:\s*")[^"$][^"]*|((?:token|secret|password|api_?key)=)[^\s&"$][^\s&"]*`)

// A hiddenError has no secrets in its message, and still unwraps to its cause.
type hiddenError struct {
	message string
	cause   error
}

func (e hiddenError) Error() string { return e.message }
func (e hiddenError) Unwrap() error { return e.cause }

func (s *secrets) hideError(err error) error { return hiddenError{s.hide(err.Error()), err} }

// Hide returns text without the values of ${env.NAME} and the tokens that the
// strategy has met so far. It is for commands and replies that were overheard
// on their way to Redis. Call it before the text is clipped or escaped.
func (s *strategy) Hide(text string) string { return s.secrets.hide(text) }
