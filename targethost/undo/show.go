package undo

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/visible"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// Show prints the plan for a person. Nothing that an agent wrote can start a line or drive the terminal.
func (p *Plan) Show(w io.Writer) error {
	var possible, left strings.Builder
	for _, step := range p.Steps {
		if step.Obstacle == nil {
			fmt.Fprintf(&possible, "  %s\n", &step)
		} else {
			fmt.Fprintf(&left, "  %s\n", &step)
		}
	}
	text := "No change to a file can be undone.\n"
	if possible.Len() > 0 {
		text = "To be undone, newest first:\n" + possible.String()
	}
	if left.Len() > 0 {
		text += "Cannot be undone:\n" + left.String()
	}
	_, err := fmt.Fprintf(w, "%sCommands and shells are not undone. The run had %d.\n", text, p.Commands)
	return err
}

// String says on one line what the step does, or what stands in its way.
func (s *Step) String() string {
	text := s.Host + ": " + s.action() + " " + strconv.Quote(s.Path)
	if s.action() == actionMove {
		text += " to " + strconv.Quote(s.Change.From)
	}
	if s.Sudo {
		text += ", as root"
	}
	if s.OwnerLost {
		text += fmt.Sprintf(": only root can give it back its owner %s and mode %s",
			s.Change.OldOwner, s.Change.OldMode)
	}
	if s.Obstacle != nil {
		text += ": " + tools.FailureOf(s.Obstacle).Message
	}
	return visible.Line(text)
}
