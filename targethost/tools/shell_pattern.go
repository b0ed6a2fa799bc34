package tools

import (
	"errors"
	"regexp"
	"regexp/syntax"
)

// A match takes time for each instruction at each byte, and nothing can interrupt
// it. Counted repeats make many instructions of a short pattern.
const maxPattern, maxInstructions = 1000, 2500

// compilePattern reads wait_for or match, in which ^ and $ match at each line.
func compilePattern(text string) (*regexp.Regexp, error) {
	if len(text) > maxPattern {
		return nil, ErrTooLarge.Errorf("the pattern is longer than %d bytes", maxPattern).
			Next("Look for a shorter part")
	}
	text = "(?m)" + text
	parsed, err := syntax.Parse(text, syntax.Perl)
	if wrong, ok := errors.AsType[*syntax.Error](err); ok {
		// Only its code: the part that it quotes may be a part of a secret.
		return nil, ErrBadArguments.Errorf("the pattern is no regular expression: %s", wrong.Code).
			Next(`Use RE2 syntax, with \ before a literal ( [ ? or *`)
	} else if err != nil {
		return nil, err
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxInstructions {
		return nil, ErrTooLarge.Errorf("the pattern repeats too much").Next("Use * or + in place of large counts")
	}
	return regexp.Compile(text)
}
