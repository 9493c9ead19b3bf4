package target

import (
	"errors"
	"net/url"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// ParseURL reads redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or the same
// with rediss:// for TLS. Its errors repeat no part of the URL: in a malformed
// one, any part may be a piece of the password.
func ParseURL(rawURL string) (*redis.Options, error) {
	u, err := url.Parse(rawURL)
	switch {
	case err != nil:
		return nil, badURL("cannot be parsed")
	case u.Scheme != "redis" && u.Scheme != "rediss":
		return nil, badURL("must begin with redis:// or rediss://")
	case u.Hostname() == "":
		return nil, badURL("has no host")
	case u.Fragment != "", u.RawQuery != "" && u.RawQuery != "skip_verify=true":
		return nil, badURL("takes no # and no option but ?skip_verify=true")
	case !validPort(u.Port()):
		return nil, badURL("has a port outside 1 to 65535")
	}
	options, err := redis.ParseURL(rawURL)
	if err != nil {
		return nil, badURL("has a path that is not a database number")
	}
	// Otherwise go-redis drops a user with no password and acts as "default".
	options.AuthEmptyPassword = options.Username != "" && options.Password == ""
	return options, nil
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}

func badURL(problem string) error {
	return errors.New("the Redis URL " + problem +
		"; write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE] and percent-encode any / ? # % or space in the password")
}
