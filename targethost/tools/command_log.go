package tools

import (
	"context"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/targethost"
)

// A commandLog is the machine that a tool is given. It keeps what the log should say
// of the commands that the tool sends, so that no author has to.
type commandLog struct {
	targethost.Machine
	call *Call

	mu     sync.Mutex      // also for what the call records of files
	lines  strings.Builder // stops growing past maxLogged
	sudo   bool
	status *int // of the last that Run saw end
}

func (l *commandLog) Start(ctx context.Context, command targethost.Command) (targethost.Process, error) {
	l.note(command)
	return l.Machine.Start(ctx, command)
}

func (l *commandLog) Run(ctx context.Context, command targethost.Command) (int, error) {
	l.note(command)
	status, err := l.Machine.Run(ctx, command)
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.status = &status
	}
	return status, err
}

func (l *commandLog) note(command targethost.Command) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines.Len() <= maxLogged {
		l.lines.WriteString(command.Line + "\n")
	}
	l.sudo, l.status = l.sudo || command.Sudo || command.User != "", nil
}

// addTo adds what the tool sent to the call's line in the log.
func (l *commandLog) addTo(c *Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines.Len() > 0 {
		// A tool may have put a server's words into a line.
		c.entry.Command = shorten(c.receiptMasker().String(strings.TrimSuffix(l.lines.String(), "\n")), maxLogged)
		c.entry.Sudo, c.entry.ExitStatus = c.entry.Sudo || l.sudo, l.status
	}
}
