package sshconfig

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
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
		return Host{}, fault.Failed.Errorf("ssh -G gave no host name and port").
			Next("Check that the ssh program is OpenSSH's")
	}
	if set("revokedhostkeys") != "" {
		return Host{}, fault.Unsupported.Errorf("your ssh config sets RevokedHostKeys for %s, "+
			"a list that hostlink cannot check", typed).
			Next("List those keys as @revoked lines in known_hosts, and take the option out for this host")
	}
	host := Host{
		User: set("user"), Name: set("hostname"), Port: uint16(port), KeyAlias: set("hostkeyalias"),
		IdentitiesOnly:  set("identitiesonly") == "yes",
		AgentSocket:     r.agentSocket(cmp.Or(values["identityagent"]...)),
		KnownHostsFiles: slices.Concat(r.pathList(set("userknownhostsfile")), r.pathList(set("globalknownhostsfile"))),
	}
	list := func(keys ...string) (names []string) {
		for _, key := range keys {
			names = append(names, strings.FieldsFunc(set(key), func(r rune) bool { return r == ',' })...)
		}
		return names
	}
	host.WeakAlgorithms = handshake.Weak(ssh.Algorithms{
		KeyExchanges: list("kexalgorithms"), Ciphers: list("ciphers"), MACs: list("macs"),
		HostKeys:       list("hostkeyalgorithms"),
		PublicKeyAuths: list("pubkeyacceptedalgorithms", "pubkeyacceptedkeytypes"), // its name before OpenSSH 8.5
	})
	tokens := r.tokens(host, typed, set("controlpath"))
	if jumps := set("proxyjump"); jumps != "" {
		host.Jumps = strings.Split(r.expand(jumps, tokens), ",")
		tokens["%j"] = hostOf(host.Jumps[len(host.Jumps)-1])
	}
	if host.ProxyCommand, err = proxyCommand(set("proxycommand"), tokens); err != nil {
		return Host{}, err
	}
	if jump, ok := asJump(host.ProxyCommand, host.Name, tokens["%p"]); ok {
		host.Jumps, host.ProxyCommand = []string{jump}, ""
	}
	host.IdentityFiles = r.expandPaths(values["identityfile"], tokens)
	host.CertificateFiles = r.expandPaths(values["certificatefile"], tokens)
	return host, nil
}

func (r Reader) agentSocket(setting string) string {
	switch setting {
	case "none":
		return ""
	case "", "SSH_AUTH_SOCK":
		socket, _ := r.LookupEnv("SSH_AUTH_SOCK")
		return cmp.Or(socket, sshkey.DefaultAgent)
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

// AsTyped gives host back the letter case that it had in the address typed, since
// ssh tells the aliases Box and box apart.
func AsTyped(host, typed string) string {
	for end := len(typed); end >= len(host); end-- {
		if part := typed[end-len(host) : end]; strings.EqualFold(part, host) {
			return part
		}
	}
	return host
}
