package tools

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// maxLogged bounds each text that a log line takes from the arguments.
const maxLogged = 1 << 20

// A Call is one use of a tool on one host, on its way from the agent to the log.
// It is good until the tool returns, and for one goroutine at a time.
type Call struct {
	set  *Set
	host *Host // nil for a call that names none
	// given masks the sign-ins and stand-ins alone, and is for what the agent wrote.
	// masker is for what a program prints; see also fileMasker and receiptMasker.
	given, masker *mask.Masker
	own           *ownText
	began         time.Time
	limits        Limits
	text          bool // the result is wanted as text
	notes         []string
	quotes        []part // what notes quote of a server, in the text form
	// request is what was asked, unmasked.
	request Request
	// entry becomes the log line. A tool sets its numbers, such as BytesIn,
	// BytesOut and ExitStatus, and leaves its text to the path.
	entry receipt.Call
	sent  *commandLog // nil except from the journal to the log

	fansOut bool   // it stands for one call to each of several hosts
	group   *group // nil unless it is one of those

	holders *sync.WaitGroup // work that holds its arguments, perhaps past its answer
	onBegin func()          // unless nil, hears that it is in the journal

	approvedDigest string
	approvedMode   fs.FileMode // of that file or folder
	undoing        *change     // what a call of host_undo is about
	shown          shownChange // zero unless a person was asked about a write or an edit
	// values are what its stand-ins and placeholders stand for, and injected is how
	// many bytes that makes. foundIn says where each of the latter was found.
	values   map[string]mask.Secret
	foundIn  []string
	injected int64
}

// Host returns the machine to work on, and logs the commands that a tool sends it and
// the files that it writes, edits, moves and deletes there.
// What comes from it is not masked yet, so pass it through [Call.Mask] before cutting
// or reshaping it.
//
// Only the tool's own function has one. For middleware and the functions of a [Spec]
// it is nil, since what they sent would pass no gate, approval or journal.
func (c *Call) Host() targethost.Machine {
	if c.sent == nil {
		return nil
	}
	return c.sent
}

// Record returns the call's line in the log as it stands, masked. Its Tool, Host
// and what was asked are set from the start.
func (c *Call) Record() receipt.Call { return c.entry }

// Mask returns text without the run's secrets. A result is masked in any case, but
// a piece of a secret, such as a cut leaves, cannot always be recognised.
func (c *Call) Mask(text string) string { return c.masker.String(text) }

// Note adds a sentence to the result's note: something that the agent would
// otherwise get wrong. In the text form it is part of the status line, so it should
// not quote a server.
func (c *Call) Note(format string, args ...any) {
	if note := maskMessage(c.masker, fmt.Sprintf(format, args...)); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}

// noteQuoting is Note for a sentence that ends in a server's words. In the text form
// they are output, since a status line speaks for hostlink alone.
func (c *Call) noteQuoting(lead, quoted string) {
	if !c.text {
		c.Note("%s: %s", lead, quoted)
		return
	}
	c.quotes = append(c.quotes, part{status: true, text: lead}, part{text: maskMessage(c.masker, quoted)})
}

// ApprovedDigest returns what a person approved of [Spec.Digest], or "" if nobody was asked.
func (c *Call) ApprovedDigest() string { return c.approvedDigest }

// Deadline returns when the client wants an answer, if it has a limit. A tool
// whose work can go on without the call should return by then. It ends nothing.
func (c *Call) Deadline() (_ time.Time, limited bool) {
	return c.began.Add(c.limits.Wait), c.limits.Wait > 0
}

// Format names the tool, and so never a secret.
func (c *Call) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "call of "+c.entry.Tool) }

// linkAs returns the call's link as a T, for a tool that needs more than a [Link] has.
func linkAs[T any](c *Call) (T, error) {
	link, ok := c.host.Link.(T)
	if !ok {
		return link, fault.Unsupported.Errorf("the host %s is not reached over SSH, which this call needs", c.host.ID).
			Next("Use another tool")
	}
	return link, nil
}

// describe puts what was asked into the log line.
func (c *Call) describe(asked Request, intent string) {
	c.request = asked
	logged := func(text string) string { return shorten(c.given.String(text), maxLogged) }
	c.entry.Command, c.entry.Path = logged(asked.Command), logged(asked.Path)
	c.entry.Detail, c.entry.Intent = logged(asked.Detail), logged(intent)
	c.entry.Sudo = asked.Sudo
}

// maxAskedHost is well above the length of any id.
const maxAskedHost = 200

// aim points the call at a host. A run with one host needs no id.
func (c *Call) aim(id string) error {
	ids := c.set.HostIDs()
	if id == "" && len(ids) == 1 {
		id = ids[0]
	}
	if c.host = c.set.host(id); c.host != nil {
		c.entry.Host = id
		return nil
	}
	if id != "" {
		c.entry.Host, c.entry.AskedHost = "", shorten(c.given.String(id), maxAskedHost)
	}
	choose := "Set host to one of " + strings.Join(ids, ", ")
	switch {
	case len(ids) == 0:
		return ErrUnknownHost.Errorf("this run has no hosts").Next("Ask the person to start it with one")
	case id == "":
		return ErrBadArguments.Errorf("host is missing, and this run has several").Next("%s", choose)
	}
	return ErrUnknownHost.Errorf("this run has no host named %s", id).Next("%s", choose)
}

func (c *Call) askGate(ctx context.Context) error {
	gate := c.set.config.Gate
	if gate == nil {
		return nil
	}
	decision, err := gate(ctx, c.host.ID)
	if err != nil {
		decision = Denied
	}
	c.entry.Network = string(decision)
	return err
}
