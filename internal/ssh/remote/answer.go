package remote

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// statusNoLogin is how sshd and bash end a login that cannot be had just now,
// as when the account may start no more processes.
const statusNoLogin = 254

var (
	// complaint matches how routers, other shells and accounts with none say that
	// they ran nothing of a line. A program that is missing must be one of ours:
	// a forced command can miss one halfway through.
	complaint = regexp.MustCompile(`(?im)` +
		`\b(invalid|unknown|unrecogni[sz]ed|unsupported|illegal|bad|no such) (auto)?(command|input|action|keyword|operator)|` +
		`syntax error|invalid syntax|parser? ?error|expected end of command|unsupported use of|operator is not supported|` +
		`^\W*command not found|\b(test|sh|exec): ((command )?not found|restricted)|` +
		`sftp connections only|account is currently not available|` +
		`^[ \t]*\^\s*$|^% \pL`) // in any language: a caret under the word, or a router's mark for an error

	// quotation matches the first word of a wrapper in quotes, or its beginning.
	quotation = regexp.MustCompile(`['"]test['"]|test "\$0"`)
)

// An answer is what the server did in place of starting a wrapper.
type answer struct {
	said   string
	status int // zero if it gave none
}

func (p *Process) answer() answer {
	status, _ := p.channel.Status()
	return answer{strings.TrimSpace(p.stdout.said() + "\n" + p.stderr.said()), status}
}

// rejects reports whether the server did not understand the wrapper. A quotation
// alone is not enough, since a forced command may log what it was asked.
func (a answer) rejects() bool {
	return complaint.MatchString(a.said) || a.status != 0 && quotation.MatchString(a.said)
}

// suggestsSFTP reports whether the account may be one for files alone. Silence is
// the answer of /bin/false, and of a forced sftp-server.
func (a answer) suggestsSFTP() bool {
	return a.said == "" || strings.Contains(strings.ToLower(a.said), "sftp")
}

func (a answer) lastWords() string { return cmp.Or(lastLines(a.said), "nothing") }

// lastLines keeps the end of what a server said, in whole lines: a cut inside
// one could leave part of a secret that masking would no longer know.
func lastLines(said string) string {
	const maxLine = 1000
	lines := slices.DeleteFunc(strings.Split(said, "\n"), func(line string) bool { return len(line) > maxLine })
	return strings.TrimSpace(strings.Join(lines[max(0, len(lines)-2):], "\n"))
}
