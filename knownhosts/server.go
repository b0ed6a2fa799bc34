package knownhosts

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/netip"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

const (
	defaultPort = 22
	maxHost     = 255
)

// A server is the subject of a check.
type server struct {
	host string
	port uint16
	name string // as a list has it: host, or [host]:port
}

func newServer(host string, port uint16) (server, error) {
	// In a list these would be a pattern, a hash, a marker or another line.
	if host == "" || len(host) > maxHost || strings.ContainsAny(host, " ,*?!|@#") || visible.Line(host) != host {
		return server{}, ErrBadAddress.Errorf("the host is not a name under which a key can be recorded").
			Next("Give one name or address, without spaces or wildcards")
	}
	s := server{host: strings.Map(lowerASCII, host), port: cmp.Or(port, defaultPort)}
	if addr, err := netip.ParseAddr(host); err == nil {
		s.host = strings.ToLower(addr.String())
	}
	s.name = s.host
	if s.port != defaultPort {
		s.name = fmt.Sprintf("[%s]:%d", s.host, s.port)
	}
	return s, nil
}

// A naming is how the first field of a line relates to a server.
type naming int

const (
	namesOther    naming = iota
	namesServer          // its host and its port
	namesBareHost        // its host, which stands for port 22 while the server is on another
	namesUnclear         // a damaged hash
)

func (s server) namedBy(hosts string) naming {
	matches := func(name string) bool { return matchList(hosts, name) }
	if strings.HasPrefix(hosts, "|") {
		var ok bool
		if matches, ok = parseHashed(hosts); !ok {
			return namesUnclear
		}
	}
	switch {
	case matches(s.name):
		return namesServer
	case s.port != defaultPort && matches(s.host):
		return namesBareHost
	}
	return namesOther
}

// parseHashed reads |1|salt|hash and returns the test for the name behind it.
func parseHashed(field string) (matches func(name string) bool, ok bool) {
	field, ok = strings.CutPrefix(field, "|1|")
	encodedSalt, encodedSum, _ := strings.Cut(field, "|")
	salt, saltErr := base64.StdEncoding.DecodeString(encodedSalt)
	sum, sumErr := base64.StdEncoding.DecodeString(encodedSum)
	if !ok || saltErr != nil || sumErr != nil || len(salt) != sha1.Size || len(sum) != sha1.Size {
		return nil, false
	}
	return func(name string) bool {
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(name))
		return hmac.Equal(mac.Sum(nil), sum)
	}, true
}

// matchList reports whether one of the patterns matches name, and no negated
// one does.
func matchList(patterns, name string) bool {
	matched := false
	for pattern := range strings.SplitSeq(patterns, ",") {
		if pattern, negated := strings.CutPrefix(pattern, "!"); match(pattern, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// match knows * and ? alone; path.Match would take [host] for a class. It goes
// back to the latest star only, so no pattern takes exponential time.
func match(pattern, name string) bool {
	p, n := 0, 0
	afterStar, starEnd := -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			afterStar, starEnd = p, n
		case p < len(pattern) && (pattern[p] == '?' || lowerASCII(rune(pattern[p])) == rune(name[n])):
			p++
			n++
		case afterStar >= 0:
			starEnd++
			p, n = afterStar, starEnd
		default:
			return false
		}
	}
	return strings.TrimLeft(pattern[p:], "*") == ""
}

// lowerASCII folds as ssh does. Unicode's folding would join distinct names.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
