package sshconfig

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// parse reads what "ssh -G" printed for the name typed.
func (r Reader) parse(out, typed string) (Host, error) {
	values := map[string][]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		values[key] = append(values[key], value)
	}
	set := func(key string) string {
		if value := cmp.Or(values[key]...); value != "none" {
			return value
		}
		return ""
	}
	port, err := strconv.ParseUint(set("port"), 10, 16)
	if err != nil || set("hostname") == "" {
		return Host{}, fault.Failed.Errorf("ssh -G gave no host name and port").Next("Check that the ssh program is OpenSSH's")
	}
	if set("revokedhostkeys") != "" {
		return Host{}, fault.Unsupported.Errorf("your ssh config sets RevokedHostKeys for %s, a list that hostlink cannot check", typed).
			Next("List those keys as @revoked lines in known_hosts, and take the option out for this host")
	}
	host := Host{
		User: set("user"), Name: set("hostname"), Port: uint16(port), KeyAlias: set("hostkeyalias"),
		IdentitiesOnly:  set("identitiesonly") == "yes",
		ProxyCommand:    set("proxycommand") != "",
		AgentSocket:     r.agentSocket(cmp.Or(values["identityagent"]...)),
		KnownHostsFiles: slices.Concat(r.pathList(set("userknownhostsfile")), r.pathList(set("globalknownhostsfile"))),
	}
	if jumps := set("proxyjump"); jumps != "" {
		host.Jumps = strings.Split(jumps, ",")
	}
	host.IdentityFiles = r.expand(values["identityfile"], host, typed)
	host.CertificateFiles = r.expand(values["certificatefile"], host, typed)
	return host, nil
}

func (r Reader) agentSocket(setting string) string {
	switch setting {
	case "none":
		return ""
	case "", "SSH_AUTH_SOCK":
		setting = "$SSH_AUTH_SOCK"
	}
	if name, ok := strings.CutPrefix(setting, "$"); ok {
		socket, _ := r.LookupEnv(name)
		return socket
	}
	return r.rehome(setting)
}

// pathList splits paths that ssh joined with spaces and did not quote. A word
// that starts no path belongs to the one before it.
func (r Reader) pathList(joined string) []string {
	var paths []string
	for word := range strings.FieldsSeq(joined) {
		if len(paths) == 0 || filepath.IsAbs(word) || strings.ContainsAny(word[:1], "/~") {
			paths = append(paths, r.rehome(word))
		} else {
			paths[len(paths)-1] += " " + word
		}
	}
	return paths
}

// rehome puts under r.Home a path that starts with ~, or that ssh has already
// expanded into the account's own .ssh.
func (r Reader) rehome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(r.Home, rest)
	}
	if rest, ok := strings.CutPrefix(path, accountHome()+"/.ssh/"); ok {
		return filepath.Join(r.Home, ".ssh", rest)
	}
	return path
}

// expand fills in the ~, %h and ${NAME} that ssh leaves in the paths of keys.
func (r Reader) expand(paths []string, host Host, typed string) []string {
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	tokens := map[string]string{
		"%%": "%", "%d": r.Home, "%h": host.Name, "%i": strconv.Itoa(os.Getuid()), "%k": cmp.Or(host.KeyAlias, typed),
		"%L": short, "%l": local, "%n": typed, "%p": strconv.Itoa(int(host.Port)), "%r": host.User,
	}
	if me, err := user.Current(); err == nil {
		tokens["%u"] = me.Username
	}
	pattern := regexp.MustCompile(`%.|\$\{\w+\}`)
	var expanded []string
	for _, path := range paths {
		if path == "none" {
			continue
		}
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = "%d/" + rest
		}
		expanded = append(expanded, pattern.ReplaceAllStringFunc(path, func(token string) string {
			if token[0] == '%' {
				return cmp.Or(tokens[token], token)
			}
			value, _ := r.LookupEnv(strings.Trim(token, "${}"))
			return cmp.Or(value, token)
		}))
	}
	return expanded
}
