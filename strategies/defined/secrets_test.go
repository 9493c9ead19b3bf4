package defined

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

func TestHide(t *testing.T) {
	s := newSecrets()
	for _, value := range []string{`a/b c"d`, "abcd", "abcdefgh", "ghijk", "Bearer jwt.x", "https://bob:hunter2@shop.example/x", "no"} {
		s.add(value)
	}
	for text, want := range map[string]string{
		`a/b c"d a%2Fb+c%22d a%2Fb%20c%22d a/b c\"d`: "*** *** *** ***",
		"abc abcd abcdefg abcdefgh":                  "abc *** ***efg ***",
		"<abcdefghijk>":                              "<***>",
		"bad jwt.x":                                  "bad ***",
		"lookup shop.example as hunter2":             "lookup *** as ***",
		`{"refreshToken": "r1", "no": 1} ?token=r2&`: `{"refreshToken": "***", "no": 1} ?token=***&`,
		"?token=${env.TOKEN}":                        "?token=${env.TOKEN}",
		strings.Repeat("x", 296) + "abcdefgh":        strings.Repeat("x", 296) + "***",
	} {
		if got := s.quote(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestEchoedSecretsReachNoResult(t *testing.T) {
	t.Setenv("KEY", `hush/<1>&"key"`)
	s, f := newShop(), newFolder(t)
	s.on("/login", func(w http.ResponseWriter, _ *http.Request) { say(w, `{"sid":"hush-session"}`) })
	s.on("/grab", func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		_ = json.NewEncoder(w).Encode([]string{r.URL.RawQuery, r.FormValue("k"), r.Header.Get("Cookie"), r.Header.Get("X-Who")})
	})
	s.on("/orders", func(w http.ResponseWriter, _ *http.Request) {
		if s.grabs++; s.grabs > 1 {
			say(w, "1\nhush-user-2")
		}
	})
	f.write("users.csv", tokens("hush-user-", 30))
	text := edit(t, shopFile, shopGrab, `{http: "POST URL/grab?k=${env.KEY}", headers: {Cookie: "s=${sid}", X-Who: "${user.token}"}}`)
	text = edit(t, text, "setup: [", "setup: [{http: POST URL/login, capture: {sid: {json: sid}}}, ")
	player := f.player(s.serve(t, text+"    users_file: users.csv\n    winners: {http: GET URL/orders}"), nil)

	all, err := json.Marshal(player.Play(t.Context()))
	must(t, err)
	if wantText(t, string(all), "k=${env.KEY}", "401 [", "***"); strings.Contains(string(all), "hush") {
		t.Errorf("a secret is in %s", all)
	}
	if got := player.Entrant.Strategy.(interface{ Hide(string) string }).Hide("GET hush-session"); got != "GET ***" {
		t.Errorf("Hide gives %s", got)
	}
}
