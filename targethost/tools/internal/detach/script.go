package detach

import (
	_ "embed" // for the scripts
	"fmt"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost"
)

var (
	//go:embed scripts/common.sh
	commonScript string
	//go:embed scripts/session.sh
	sessionScript string
	//go:embed scripts/start.sh
	startScript string
	//go:embed scripts/supervise.sh
	superviseScript string
	//go:embed scripts/follow.sh
	followScript string
	//go:embed scripts/list.sh
	listScript string
	//go:embed scripts/guard.sh
	guardScript string
	//go:embed scripts/guarded.sh
	guardedScript string
	//go:embed scripts/disarm.sh
	disarmScript string
)

// origin is added to the offset in a segment's name, so that the names sort as the offsets do.
const origin = 1e15

// The statuses by which the scripts refuse.
const statusNotFound, statusTooMany, statusTooEarly, statusTooLate = 3, 4, 5, 6

// command returns a command that runs script as the job's account, after the assignment subject. The script
// travels in the environment, so that sudo's log shows only the job and the subject.
func (id ID) command(subject, script string) targethost.Command {
	command := targethost.Command{
		Line: fmt.Sprintf(`id=%s %s; eval "$HOSTLINK_DETACH"`, id.name, subject),
		Env:  map[string]string{"HOSTLINK_DETACH": "unset HOSTLINK_DETACH\n" + script},
		Sudo: id.user != "",
	}
	if id.user != "root" {
		command.User = id.user
	}
	return command
}

// numbers are a script's variables.
type numbers map[string]int64

func (n numbers) assign() string {
	var text strings.Builder
	for name, value := range n {
		fmt.Fprintf(&text, "%s=%d\n", name, value)
	}
	return text.String()
}

// A boundedText keeps the start of what a script prints.
type boundedText struct{ text []byte }

func (b *boundedText) Write(p []byte) (int, error) {
	const most = 16 << 10
	b.text = append(b.text, p[:min(len(p), most-len(b.text))]...)
	return len(p), nil
}

// lines returns the whole lines, since one that was cut could end inside a secret.
func (b *boundedText) lines() string {
	text := string(b.text)
	return text[:max(0, strings.LastIndexByte(text, '\n'))]
}
