package approval

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// settleTime is how long the input must be quiet before a question is shown.
const settleTime = 100 * time.Millisecond

// A Terminal is an [Approver] that asks a person one question at a time.
//
// An answer counts only for the question that it was meant for. What is typed
// before a question appears is dropped. After a question has lapsed, a late "y"
// may still be on its way, so the next answer must carry its question's number.
type Terminal struct {
	in    io.Reader
	lines *bufio.Reader // of in
	out   io.Writer
	// turn is held while a question is open, and guards all below.
	turn *semaphore.Weighted
	// reading is the read under way, if any. It outlives a lapsed question.
	reading chan typedLine
	number  int
	lapsed  bool
}

type typedLine struct {
	text string
	err  error
}

// NewTerminal returns a Terminal that asks on out and reads answers from in.
// It starts a read only while a question is open. To end one that a lapsed
// question left behind, close in.
func NewTerminal(in io.Reader, out io.Writer) *Terminal {
	return &Terminal{in: in, lines: bufio.NewReader(in), out: out, turn: semaphore.NewWeighted(1)}
}

// Approve waits for its turn, shows the request, and waits for a yes or a no.
func (t *Terminal) Approve(ctx context.Context, request Request) (Decision, error) {
	request.OnlyOnce = true // only a queue keeps answers
	answer, err := t.Choose(ctx, Pending{Request: request}, "")
	return Decision{Allowed: answer.Allow, By: answer.By, Reason: answer.Reason}, err
}

// Choose is [Terminal.Approve] for a request in a [Queue]: it also offers the answers
// that stand for [AWhile]. server, unless empty, is shown beside the id. End
// ctx with the cause [ErrNotFound] if the request waits no more.
func (t *Terminal) Choose(ctx context.Context, pending Pending, server string) (Answer, error) {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return Answer{}, err
	}
	defer t.turn.Release(1)
	if err := t.dropTypedAhead(ctx); err != nil {
		return Answer{}, err
	}
	t.number++
	answer, err := t.converse(ctx, pending, server)
	switch t.lapsed = err != nil; {
	case !t.lapsed:
		answer.By = "terminal"
	case errors.Is(context.Cause(ctx), ErrNotFound):
		_, _ = fmt.Fprintf(t.out, "\nRequest %d waits no more.\n", t.number)
	default:
		_, _ = fmt.Fprintf(t.out, "\nRequest %d got no answer.\n", t.number)
	}
	return answer, err
}

func (t *Terminal) dropTypedAhead(ctx context.Context) error {
	for {
		quiet, cancel := context.WithTimeout(ctx, settleTime)
		_, err := t.readLine(quiet)
		settled := quiet.Err() != nil
		cancel()
		if settled {
			t.dropUnfinishedLine()
			return ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

// dropUnfinishedLine keeps a stray "y" from turning the Enter that means no into a yes.
func (t *Terminal) dropUnfinishedLine() {
	if file, ok := t.in.(syscall.Conn); ok {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(flushInput) // if it is closed, the next read says so
		}
	}
}

func (t *Terminal) converse(ctx context.Context, pending Pending, server string) (Answer, error) {
	request := pending.Request
	var shown strings.Builder
	fmt.Fprintf(&shown, "\nRequest %d\n%s", t.number, request)
	if server != "" {
		fmt.Fprintf(&shown, "server: %s\nid:     %s\n", visible.Line(server), visible.Line(pending.ID))
	}
	answers := map[string]Answer{"y": {Allow: true}, "yes": {Allow: true}, "": {}, "n": {}, "no": {}}
	for _, scope := range request.Scopes() {
		answer := request.AllowFor(scope, AWhile)
		answers[string(scope)] = answer
		fmt.Fprintf(&shown, "Type %q to allow for %.0f minutes: %s\n", scope, AWhile.Minutes(),
			visible.Line(answer.Describe(request)))
	}
	choices := "[y/N]"
	if t.lapsed {
		choices = fmt.Sprintf("Type \"y %d\" or \"n %[1]d\":", t.number)
	}
	// A long call can push its own start off the screen, so its size is given.
	prompt := fmt.Sprintf("Allow this call of %d bytes on %s? %s ", len(request.Call), visible.Line(request.Host),
		choices)
	for text := shown.String() + prompt; ; text = prompt {
		if _, err := io.WriteString(t.out, text); err != nil {
			return Answer{}, err
		}
		line, err := t.readLine(ctx)
		if errors.Is(err, io.EOF) { // Ctrl-D, after which a terminal goes on
			return Answer{}, nil
		}
		if err != nil {
			return Answer{}, err
		}
		if answer, ok := t.choice(line, answers); ok {
			return answer, nil
		}
	}
}

// choice reads a word from answers, the request's number, and for a denial its reason.
func (t *Terminal) choice(line string, answers map[string]Answer) (_ Answer, ok bool) {
	word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	answer, offered := answers[strings.ToLower(word)]
	first, after, _ := strings.Cut(strings.TrimSpace(rest), " ")
	number, err := strconv.Atoi(first)
	if err == nil {
		rest = after
	} else if !t.lapsed {
		number = t.number
	}
	answer.Reason = strings.TrimSpace(rest)
	return answer, offered && number == t.number && (answer.Reason == "" || !answer.Allow)
}

func (t *Terminal) readLine(ctx context.Context) (string, error) {
	if t.reading == nil {
		t.reading = make(chan typedLine, 1)
		go func(result chan<- typedLine) {
			text, err := t.lines.ReadSlice('\n')
			if err != nil {
				err = fmt.Errorf("the terminal has no more input: %w", err)
			}
			result <- typedLine{string(text), err}
		}(t.reading)
	}
	select {
	case line := <-t.reading:
		t.reading = nil
		return line.text, line.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
