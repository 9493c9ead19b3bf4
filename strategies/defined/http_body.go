package defined

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// bodyText returns a response's body as a person would read it, since that is
// what rules are written for.
func bodyText(response *fasthttp.Response) (string, error) {
	body, err := response.BodyUncompressedWithLimit(maxReplySize)
	if err != nil {
		return "", fmt.Errorf("the reply cannot be unpacked: %w", err)
	}
	if _, label, found := bytes.Cut(response.Header.ContentType(), []byte("charset=")); found {
		if charset, unknown := htmlindex.Get(strings.Trim(string(label), `";`)); unknown == nil && charset != unicode.UTF8 {
			body, _ = charset.NewDecoder().Bytes(body) // it replaces what it cannot decode
		}
	}
	return spellOut(strings.TrimSpace(strings.TrimPrefix(string(body), "\ufeff"))), nil
}

// The first choice consumes an escaped backslash, which may stand before a u.
var unicodeEscapes = regexp.MustCompile(`\\\\|(?:\\u[0-9a-fA-F]{4})+`)

// spellOut writes a JSON document's \u escapes as characters. Python and PHP
// escape all that is not ASCII, where contains and regex would miss it.
func spellOut(text string) string {
	if !strings.Contains(text, `\u`) || !gjson.Valid(text) {
		return text
	}
	return unicodeEscapes.ReplaceAllStringFunc(text, func(escapes string) string {
		return escapeJSON(gjson.Parse(`"` + escapes + `"`).Str)
	})
}
