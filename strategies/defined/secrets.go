package defined

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"

	"example.com/grabbench/bench"
)

// A value shorter than this cannot be told from ordinary text in a reply. It is
// still hidden in the requests that a transcript shows.
const shortestSecret = 4

// secrets hides values from the environment and tokens in text that came back
// from a target, which may echo them.
type secrets struct {
	mu       sync.Mutex
	values   []string
	replacer *strings.Replacer // nil when values has changed
}

func (s *secrets) add(value string) {
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value), escapeJSON(value), strings.ReplaceAll(value, "/", `\/`)}
	// A log is hidden line by line, and an error names only a URL's host.
	forms = append(forms, strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })...)
	if _, token, ok := strings.Cut(value, "Bearer "); ok {
		forms = append(forms, token)
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		password, _ := address.User.Password()
		forms = append(forms, address.Host, address.Hostname(), password)
	}
	slices.Sort(forms)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range slices.Compact(forms) {
		if len(form) >= shortestSecret {
			s.values, s.replacer = append(s.values, form), nil
		}
	}
}

func (s *secrets) hide(text string) string {
	s.mu.Lock()
	if s.replacer == nil {
		// The longest goes first, so that no secret hides only part of another.
		slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		pairs := make([]string, 0, 2*len(s.values))
		for _, value := range s.values {
			pairs = append(pairs, value, "***")
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	replacer := s.replacer
	s.mu.Unlock()
	return replacer.Replace(text)
}

// quote prepares a target's text for a message. It hides before it clips, or
// half a secret could be left.
func (s *secrets) quote(text string) string { return bench.Clip(s.hide(text)) }

func (s *secrets) hideError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(s.hide(err.Error()))
}
