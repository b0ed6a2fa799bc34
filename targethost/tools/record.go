package tools

import (
	"strings"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
)

const (
	// maxKeptInput is how much the log has of the start of a command's input, and
	// maxKeptOutput of the end of each of its streams.
	maxKeptInput  = 64 << 10
	maxKeptOutput = 4 << 10
)

func (s *Set) keepsChanges() bool { return s.config.Record != receipt.KeepCalls }

// contentMasker is for the input, diffs and output that the log keeps. An agent copies
// secrets from one file to another, so unlike receiptMasker it spares only what the log
// shows anyway, in the command's line.
func (c *Call) contentMasker() *mask.Masker {
	line := &ownText{}
	line.add(c.request.Command)
	return c.given.WithFinder(c.set.logFinder, mask.Source{Exempt: line.holds})
}

// contentMaskers mask a whole text for the log, in turn. What the agent knows by a placeholder keeps that one.
func (c *Call) contentMaskers() []*mask.Masker {
	if c.set.config.MaskFound {
		return []*mask.Masker{c.fileMasker(), c.contentMasker()}
	}
	return []*mask.Masker{c.contentMasker()}
}

func (c *Call) maskContent(text string) string {
	for _, masker := range c.contentMaskers() {
		text = masker.String(text)
	}
	return text
}

func isText(content string) bool {
	return utf8.ValidString(content) && !strings.Contains(content, "\x00")
}

// recordInput logs a command's input as the agent wrote it, before any stand-in is replaced.
func (c *Call) recordInput() {
	if input := c.request.input; input != "" && c.set.keepsChanges() && isText(input) {
		whole := c.maskContent(input)
		start := strings.ToValidUTF8(whole[:min(len(whole), maxKeptInput)], "")
		c.entry.Input = &receipt.Excerpt{Text: strings.Clone(start), LeftOut: int64(len(whole) - len(start))}
	}
}

// recordOutput prepares a new job to give the log the end of its output.
func (j *job) recordOutput(c *Call) {
	if c.set.config.Record != receipt.KeepAll {
		return
	}
	j.logMasker = c.contentMasker().WithPieces()
	if !c.set.config.MaskFound { // the agent's copy then has the server's secrets
		j.stdout.shadowWith(j.logMasker)
		j.stderr.shadowWith(j.logMasker)
	}
}

// loggedOutput returns what the log keeps of a job that has ended.
func (j *job) loggedOutput() receipt.Output {
	if j.logMasker == nil {
		return receipt.Output{}
	}
	return receipt.Output{Stdout: j.endOf(j.stdout), Stderr: j.endOf(j.stderr)}
}

func (j *job) endOf(stream *spool) *receipt.Excerpt {
	end, before := stream.last(maxKeptOutput)
	if len(end) == 0 {
		return nil
	}
	if stream.shadow == nil { // the agent's copy spares all that the agent wrote
		end = j.logMasker.Bytes(end)
	}
	return &receipt.Excerpt{Text: strings.ToValidUTF8(string(end), "\uFFFD"), LeftOut: before}
}
