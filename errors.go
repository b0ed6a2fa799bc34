package hostlink

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// A Code names one kind of failure. It is also the error that [errors.Is] finds
// in every failure of that kind. Each package exports the codes that it returns.
type Code string

// Error returns the code itself.
func (c Code) Error() string { return string(c) }

// Code returns the code itself.
func (c Code) Code() string { return string(c) }

// Errorf says what happened, in lower case and with no full stop.
// As in [fmt.Errorf], an operand of %w becomes the cause.
func (c Code) Errorf(format string, args ...any) *Error {
	return &Error{code: c, what: fmt.Errorf(format, args...)}
}

// An Error is a failure of any package in this module. It is immutable.
type Error struct {
	code    Code
	what    error
	next    string
	remedy  Remedy
	subject string
}

// Next returns e with the step that its reader should take: a sentence that
// starts with a capital and has no full stop.
func (e *Error) Next(format string, args ...any) *Error {
	with := *e
	with.next = fmt.Sprintf(format, args...)
	return &with
}

// Suggest returns e with the setting or action that its next step calls for.
// Each [Remedy] says what its subject is; "" means that it is not known.
func (e *Error) Suggest(remedy Remedy, subject string) *Error {
	with := *e
	with.remedy, with.subject = remedy, subject
	return &with
}

// About returns e with what it concerns, such as a file's name, in front.
func (e *Error) About(topic string) *Error {
	with := *e
	with.what = fmt.Errorf("%s: %w", topic, e.what)
	return &with
}

// Rewrite returns e with each of its texts passed through edit, such as a masker.
// Causes cannot be edited, so they are dropped, except the end of a context.
func (e *Error) Rewrite(edit func(string) string) *Error {
	what := rewritten{text: edit(e.what.Error())}
	for _, ended := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(e.what, ended) {
			what.cause = ended
		}
	}
	return &Error{code: e.code, what: what, next: edit(e.next), remedy: e.remedy, subject: edit(e.subject)}
}

type rewritten struct {
	text  string
	cause error
}

func (r rewritten) Error() string { return r.text }
func (r rewritten) Unwrap() error { return r.cause }

// Code returns the failure's stable name.
func (e *Error) Code() string { return string(e.code) }

// Message returns "what happened. What to do." with the bytes that it was
// given. They may be a server's, so print [Error.Error] at a terminal.
func (e *Error) Message() string {
	message := strings.TrimSuffix(e.what.Error(), ".") + "."
	if e.next == "" {
		return message
	}
	return message + " " + e.next + "."
}

// NextStep returns the message's last part, what to do, or "" if it has none.
func (e *Error) NextStep() string { return e.next }

// Suggestion returns what [Error.Suggest] was given, so that a program can add
// its own name for that setting. The remedy is "" if none would help.
func (e *Error) Suggestion() (remedy Remedy, subject string) { return e.remedy, e.subject }

// Error returns "code: what happened. What to do." as one line that is safe to
// print at a terminal, whoever wrote its parts.
func (e *Error) Error() string { return string(e.code) + ": " + visible.Line(e.Message()) }

// Unwrap returns the code and the cause.
func (e *Error) Unwrap() []error { return []error{e.code, e.what} }
