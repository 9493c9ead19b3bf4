//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
)

// A service is a running grabbench serve.
type service struct {
	*process
	url string
}

func (d *desk) serve(flags ...string) service {
	return awaitService(d.start(append([]string{"serve", "--listen", "0"}, flags...)...))
}

func awaitService(p *process) service {
	p.t.Helper()
	p.await("its address", func() bool { return strings.HasSuffix(p.stdout.String(), "\n") })
	words := strings.Fields(p.stdout.String())
	return service{p, words[len(words)-1]}
}

// call sends a POST, or a GET if there is no body.
func (s service) call(path, body string) (reply, location string) {
	s.t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	must(s.t, response.Body.Close())
	return string(text), response.Header.Get("Location")
}

func (s service) want(path, body, text string) (location string) {
	s.t.Helper()
	reply, location := s.call(path, body)
	if !strings.Contains(reply, text) {
		s.t.Fatalf("%s %s: got %s, want %s", path, body, reply, text)
	}
	return location
}

func TestServeRefundsOnceAfterBeingKilled(t *testing.T) {
	d := newDesk(t)
	redis := newServer(t, "--requirepass", secretPassword)
	flags := []string{"--redis", "redis://:" + secretPassword + "@" + redis.Addr, "--split", "equal"}
	s := d.serve(flags...)
	if !strings.HasPrefix(s.url, "http://127.0.0.1:") {
		t.Errorf("it listens on %s", s.url)
	}
	open := s.want("/packets", `{"money": 500, "shares": 5}`, `"id"`)
	s.want(open+"/grabs", `{"user": "ann"}`, `{"outcome":"won","amount":100}`)
	expiring := s.want("/packets", `{"money": 700, "shares": 5, "ttl": "1s"}`, `"id"`)
	s.signal(syscall.SIGKILL)
	s.wait()

	a, b := d.serve(flags...), d.serve(flags...)
	a.want(open+"/grabs", `{"user": "ann"}`, "duplicate")
	b.await("the refund", func() bool { return strings.Contains(strings.Join(redis.keys(), " "), ":refund") })
	for _, s := range []service{a, b} {
		s.want(expiring, "", `"refunded":700,`)
		s.signal(syscall.SIGTERM)
		d.wantNoSecrets(s.wait().wantExit(0).wantNoText("warning"))
	}
}

func TestServeOnEveryKindOfRedis(t *testing.T) {
	need(t, "redis-server")
	t.Parallel()
	for _, flags := range []string{"--redis embedded", "--redis process --topology sentinel", "--redis process --topology cluster"} {
		t.Run(flags, func(t *testing.T) {
			s := newDesk(t).serve(strings.Fields(flags + " --retention 1s")...)
			sale := s.want("/sales", `{"stock": 1}`, `"id"`)
			s.want(sale+"/grabs", `{"user": "ann"}`, "won")
			s.want(sale, "", `"records":[{"user":"ann","amount":1}]`)
			var packets []string
			for range 10 { // in several slots
				packets = append(packets, s.want("/packets", `{"money": 9, "shares": 1}`, `"id"`),
					s.want("/packets", `{"money": 9, "shares": 2, "ttl": "1ms"}`, `"id"`))
				s.want(packets[len(packets)-2]+"/grabs", `{"user": "ann"}`, `"amount":9`)
			}
			for _, packet := range packets {
				s.await("the clean-up", func() bool {
					reply, _ := s.call(packet, "")
					return strings.Contains(reply, "no packet has the id")
				})
			}
			s.interrupt()
			s.wait().wantExit(0).wantNoText("warning")
		})
	}
}

func TestServeExits3WithoutItsPortOrRedis(t *testing.T) {
	d := newDesk(t)
	redis := newServer(t)
	d.run("serve", "--listen", redis.Addr).wantExit(3).wantText("in use", "--listen").wantNoText("Using ")
	d.run("serve", "--listen", "0", "--redis", "redis://"+closedPort(t)).wantExit(3).wantText("unreachable")
}

func TestServeOutlivesACrowdPastItsFileLimit(t *testing.T) {
	const limit = 64
	d := newDesk(t)
	s := awaitService(d.launch("bash", "-ec", fmt.Sprintf("ulimit -n %d; exec grabbench serve --listen 0 --connections 1 --redis %s", limit, newServer(t).url)))
	var crowd []net.Conn
	for range limit {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		must(t, err)
		crowd = append(crowd, conn)
	}
	s.await("its files to run out", func() bool {
		_, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", s.cmd.Process.Pid, limit-1))
		return err == nil
	})
	for _, conn := range crowd {
		must(t, conn.Close())
	}
	s.want("/sales", `{"stock": 1}`, `"id"`)
}
