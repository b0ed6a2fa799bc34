package knownhosts

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

const maxFile = 128 << 20

// A Marker says what a line means by its key.
type Marker string

// The markers, as a list spells them.
const (
	HostKey   Marker = ""                // the host's own key
	Authority Marker = "@cert-authority" // a key that signs the host's certificates
	Revoked   Marker = "@revoked"        // a key never to trust
)

// A line is split into its fields but no further, as few lines of a list
// concern any one server.
type line struct {
	number int
	marker Marker
	hosts  string
	rest   string // type, key and comment
}

// readFile returns a list's text, which is empty if there is no such file.
func readFile(path string) (string, error) {
	var text []byte
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return "", nil
	case err == nil && info.Mode()&fs.ModeNamedPipe != 0:
		err = errors.New("it is a pipe, which could keep the check waiting for ever")
	case err == nil:
		text, err = localfile.ReadText(path, maxFile)
	}
	if err != nil {
		return "", ErrFile.Errorf("cannot check host keys against %s: %w", path, err).
			Next("Make it a readable known_hosts file, or move it away")
	}
	// ssh would miss lines, revocations too, that end in CR alone or were pasted
	// from a page with no-break spaces.
	return strings.ReplaceAll(strings.ReplaceAll(string(text), "\r", "\n"), "\u00a0", " "), nil
}

// lines yields all but comments, blank lines and lines with an unknown marker.
func lines(text string) iter.Seq[line] {
	return func(yield func(line) bool) {
		number := 0
		for raw := range strings.SplitSeq(text, "\n") {
			number++
			// Joining two files leaves a byte order mark in the middle.
			if l, ok := splitLine(strings.TrimPrefix(raw, "\ufeff")); ok {
				l.number = number
				if !yield(l) {
					return
				}
			}
		}
	}
}

func splitLine(raw string) (l line, ok bool) {
	first, rest := cutField(raw)
	switch {
	case first == "" || first[0] == '#':
		return line{}, false
	case first[0] != '@':
		return line{hosts: first, rest: rest}, true
	case Marker(first) == Authority:
		l.marker = Authority
	case strings.EqualFold(first, string(Revoked)), strings.EqualFold(first, "@revoke"):
		// ssh skips a mistyped revocation, but its meaning is plain.
		l.marker = Revoked
		if parseKey(rest) != nil {
			return line{marker: Revoked, hosts: "*", rest: rest}, true
		}
	default:
		return line{}, false
	}
	l.hosts, l.rest = cutField(rest)
	return l, true
}

func cutField(text string) (field, rest string) {
	const space = " \t"
	text = strings.TrimLeft(text, space)
	if end := strings.IndexAny(text, space); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// parseKey reads "type base64 comment", and returns nil if that is broken.
func parseKey(text string) ssh.PublicKey {
	keyType, rest := cutField(text)
	encoded, _ := cutField(rest)
	blob, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil
	}
	key, err := ssh.ParsePublicKey(blob)
	if err != nil || keyType != key.Type() && !slices.Contains(plainAlgorithms(key.Type()), keyType) {
		return nil
	}
	return key
}
