package defined

import (
	"fmt"
	"mime"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"
	"golang.org/x/text/encoding/htmlindex"
)

// bodyText returns a response's body as a person would read it, since that is
// what rules are written for.
func bodyText(response *fasthttp.Response) (string, error) {
	body, err := response.BodyUncompressedWithLimit(maxReplySize)
	if err != nil {
		return "", fmt.Errorf("the reply cannot be unpacked: %w", err)
	}
	// Servlet containers label UTF-8 as ISO-8859-1, so the label is a last resort.
	if !utf8.Valid(body) {
		_, parameters, _ := mime.ParseMediaType(string(response.Header.ContentType()))
		if charset, unknown := htmlindex.Get(parameters["charset"]); unknown == nil {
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
