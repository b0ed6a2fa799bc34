package sshconfig

import (
	"cmp"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// "ssh -G" leaves the tokens in ProxyJump and in the paths of keys as they are,
// but fills in those of ControlPath. So that option, which we have no other use
// for, fetches the values that only ssh knows: what goes into %C, for one,
// depends on its version.
const fetchedTokens = "%C/%L/%l/%i/%u"

// tokens returns each token's value, given what ssh made of fetchedTokens.
func (r Reader) tokens(host Host, typed, fetched string) map[string]string {
	tokens := map[string]string{
		"%%": "%", "%d": r.Home, "%h": host.Name, "%j": "", "%k": cmp.Or(host.KeyAlias, typed),
		"%n": typed, "%p": strconv.Itoa(int(host.Port)), "%r": host.User,
	}
	for token := range strings.SplitSeq(fetchedTokens, "/") {
		tokens[token], fetched, _ = strings.Cut(fetched, "/")
	}
	return tokens
}

// expand fills in tokens and ${NAME}. What has no value stays as it is.
func (r Reader) expand(text string, tokens map[string]string) string {
	return regexp.MustCompile(`%.|\$\{\w+\}`).ReplaceAllStringFunc(text, func(token string) string {
		value, known := tokens[token]
		if token[0] == '$' {
			value, known = r.LookupEnv(strings.Trim(token, "${}"))
		}
		if !known {
			return token
		}
		return value
	})
}

func (r Reader) expandPaths(paths []string, tokens map[string]string) []string {
	var expanded []string
	for _, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = "%d/" + rest
		}
		if path != "none" {
			expanded = append(expanded, r.expand(path, tokens))
		}
	}
	return expanded
}

// hostOf returns the host in [user@]host[:port].
func hostOf(jump string) string {
	jump = jump[strings.LastIndexByte(jump, '@')+1:]
	if host, _, err := net.SplitHostPort(jump); err == nil {
		return host
	}
	return strings.Trim(jump, "[]")
}
