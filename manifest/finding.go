package manifest

import (
	"fmt"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// A Level says whether a finding stops a run.
type Level string

// The levels.
const (
	Error   Level = "error"   // the manifest cannot be used
	Warning Level = "warning" // it can
)

// A Severity rates the risk in a usable manifest, for a runner's listings.
type Severity string

// Low is the severity of a way to reach servers that leaves no receipt.
const Low Severity = "low"

// A Finding is one thing that a manifest's author should change.
type Finding struct {
	Line     int      `json:"line"` // from 1; 0 is the manifest as a whole
	Level    Level    `json:"level"`
	Severity Severity `json:"severity,omitempty"` // empty for an error
	Message  string   `json:"message"`            // one line, safe to print
}

// String returns the finding as "line 7: error: message".
func (f Finding) String() string {
	level := string(f.Level)
	if f.Severity != "" {
		level += fmt.Sprintf(" (%s severity)", f.Severity)
	}
	return f.where() + level + ": " + f.Message
}

func (f Finding) where() string {
	if f.Line == 0 {
		return ""
	}
	return fmt.Sprintf("line %d: ", f.Line)
}

type findings []Finding

func (f *findings) errorf(line int, format string, args ...any) {
	*f = append(*f, Finding{Line: line, Level: Error, Message: visible.Line(fmt.Sprintf(format, args...))})
}

// err joins the findings of level Error, and is nil if there are none.
func (f *findings) err(subject string) error {
	var errs []string
	for _, finding := range *f {
		if finding.Level == Error {
			errs = append(errs, finding.where()+finding.Message)
		}
	}
	if len(errs) == 0 {
		return nil
	}
	return ErrBadManifest.Errorf("%s cannot be used: %s", subject, strings.Join(errs, "; ")).
		Next("Correct that and start again")
}
