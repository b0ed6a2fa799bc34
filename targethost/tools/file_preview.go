package tools

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/visible"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// A previewer is the arguments of a call whose approver sees a diff.
type previewer interface {
	// preview returns that diff. It sends nothing but reads, and its error must say nothing of them.
	preview(ctx context.Context, c *Call) (string, error)
}

// A shownChange is what a person saw of a change to a file. The call is held to it.
type shownChange struct {
	oldSum, newSum string // empty if the file could not be shown
	failure        error  // the call's outcome, which the agent gets only once it is allowed
}

// covers refuses an edit that is not the one which a person saw, if any did.
func (s shownChange) covers(path string, old, now []byte) error {
	if s.failure == nil && (s.oldSum == "" || s.oldSum == hostfs.Sum(old) && s.newSum == hostfs.Sum(now)) {
		return nil
	}
	return hostfs.ErrChanged.Errorf("%s is not as it was shown for approval, so nothing was changed", path).
		Next("Read it again, then repeat the edit")
}

// previewDiff returns the diff for a call's approver, or "" for a tool that has none.
func (t tool[A, R]) previewDiff(ctx context.Context, c *Call, args A) (string, error) {
	if change, ok := any(args).(previewer); ok {
		return change.preview(ctx, c)
	}
	return "", nil
}

func (args writeArgs) preview(ctx context.Context, c *Call) (string, error) {
	return c.previewFile(ctx, args.Path, args.outcome)
}

func (args editArgs) preview(ctx context.Context, c *Call) (string, error) {
	return c.previewFile(ctx, args.Path, args.outcome)
}

// previewFile reads a file, and shows what outcome makes of its content, or of the failure to read it.
func (c *Call) previewFile(
	ctx context.Context, path string, outcome func(c *Call, old []byte, unread error) ([]byte, error),
) (string, error) {
	done, err := c.set.previewing.Take(ctx, c.host.ID) // which bounds the memory
	if err != nil {
		return "", err
	}
	defer done()
	var old []byte
	var unread error
	if err := c.logRead(func() (int, error) {
		old, unread = c.readWhole(ctx, path)
		return len(old), unread
	}); err != nil {
		return "", err
	}

	decided := c.entry.Network // no secret is sent yet, whatever outcome puts in
	now, failure := outcome(c, old, unread)
	c.entry.Network, c.shown = decided, shownChange{failure: failure}
	name := visible.Line(c.given.String(path))
	switch {
	case failure != nil:
		return remark("The call will fail, with " + FailureOf(failure).Code), nil
	case cannotBeShown(unread):
		return remark("The old content is neither shown nor compared: " + FailureOf(unread).Code), nil
	case unread != nil:
		c.shown.oldSum = hostfs.NoFile
		return fmt.Sprintf("--- /dev/null\n+++ %s\n%s", name, c.previewHunks("", string(now))), nil
	}
	c.shown.oldSum, c.shown.newSum = hostfs.Sum(old), hostfs.Sum(now)
	return fmt.Sprintf("--- %s (%d bytes, version %s)\n+++ %[1]s\n%[4]s",
		name, len(old), versionMark(old), c.previewHunks(string(old), string(now))), nil
}

func (c *Call) readWhole(ctx context.Context, path string) ([]byte, error) {
	content, err := c.files().ReadRange(ctx, path, 0, filesys.MaxEdit+1)
	if err == nil && len(content) > filesys.MaxEdit {
		return nil, ErrTooLarge.Errorf("%s is larger than %d MiB", path, filesys.MaxEdit>>20).Next("Use a command")
	}
	return content, err
}

func cannotBeShown(unread error) bool {
	return errors.Is(unread, ErrTooLarge) || errors.Is(unread, hostfs.ErrPermissionDenied)
}

// logRead gives a read for the approver a line of its own in the log, since the call may never run.
func (c *Call) logRead(read func() (size int, _ error)) error {
	began, recorder := time.Now(), c.set.config.Receipt
	line := receipt.Call{
		Host: c.host.ID, Time: began.UTC(), Tool: "host_read", Path: c.entry.Path, Sudo: c.entry.Sudo,
		Detail: "for the approver of " + c.entry.Tool, Network: c.entry.Network,
	}
	if err := recorder.Begin(&line); err != nil {
		return err
	}
	size, err := read()
	if err != nil {
		line.Error = FailureOf(err).Code
	}
	line.BytesOut, line.Milliseconds = int64(size), time.Since(began).Milliseconds()
	if err := recorder.End(&line); err != nil {
		return err
	}
	if observe := c.set.config.Observe; observe != nil {
		observe(line)
	}
	return nil
}

// knownMasker is fileMasker for content that the agent may never be let see. The run learns no
// secret from it, nor that this host has one, since the agent could tell.
func (c *Call) knownMasker() *mask.Masker {
	if !c.set.config.MaskFound {
		return c.given
	}
	finder := c.set.finder
	return c.given.WithFinder(finder, mask.Source{Exempt: func(value []byte) bool { return !finder.Knows(value) }})
}

// previewHunks spares what the agent wrote, so that it can hide nothing by making it look like a secret.
func (c *Call) previewHunks(old, now string) string {
	switch {
	case old == now:
		return remark("The content stays as it is")
	case !isText(old) || !isText(now):
		return remark(fmt.Sprintf("It is no text, and will have %d bytes", len(now)))
	}
	known, rest := c.knownMasker(), c.given.WithFinder(c.set.logFinder, mask.Source{Exempt: c.own.holds})
	if hunks, ok := c.maskedDiff(old, now, known, rest); ok {
		return hunks
	}
	return remark("The change is too large to show")
}

// remark returns a line that patch takes for a comment.
func remark(text string) string { return `\ ` + text + "\n" }

var versionKey = sync.OnceValue(rand.Text)

// versionMark keeps an answer from covering a file that has changed outside the hunks. It is
// keyed, so that no reader can test a guess at a secret.
func versionMark(content []byte) string {
	mark := hmac.New(sha256.New, []byte(versionKey()))
	mark.Write(content)
	return fmt.Sprintf("%.8x", mark.Sum(nil))
}
