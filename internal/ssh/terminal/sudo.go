package terminal

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// inspectScript prints the process table, and more about the terminal and its
// foreground processes, for parseTable.
func (s shellSession) inspectScript() string {
	return fmt.Sprintf("shell=%d tty=%s\n", s.ID, s.Device) + listScript + `
read -r stat </proc/$shell/stat || exit 0
set -- ${stat##*) }
for file in $(grep -l ") . [0-9]* $6 " /proc/[0-9]*/stat 2>/dev/null); do
	dir=${file%/stat} uid=
	while read -r key _ effective _; do [ "$key" = Uid: ] && uid=$effective; done <$dir/status
	inputs=$(ls -l $dir/fd | grep -c -e " 0 -> $tty\$" -e ' -> /dev/tty$')
	waits=$(cat $dir/wchan)
	echo front ${dir#/proc/} ${uid:-unknown} $inputs ${waits:-unknown}
done 2>/dev/null
stty -a <$tty | grep -q -e ' -echo ' -e ' -echo$' -e '^-echo ' && echo silent`
}

// sudoAsks returns nil if what is typed at the terminal of session will go to
// sudo as a password, and otherwise the reason to doubt that.
func (t processTable) sudoAsks(session shellSession) error {
	shell, ok := t.processes[session.ID]
	if !ok || t.garbled || session.Device == "" {
		return errors.New("this server's process table cannot show who is asking")
	}
	var sudos, others []process
	for _, p := range t.processes {
		switch {
		case p.group != shell.front:
		case p.name == "sudo" && p.root: // any program can take the name, but not the rights
			sudos = append(sudos, p)
		default:
			others = append(others, p)
		}
	}
	if len(sudos) == 0 {
		return errors.New("the terminal's foreground process is not a sudo that runs as root")
	}
	// With use_pty, sudo stays in front and relays all input to its command.
	if slices.ContainsFunc(sudos, t.hasChild) {
		return errors.New("sudo has started its command, so it is that command which asks")
	}
	for _, other := range others {
		if t.competes(other, sudos) {
			return errors.New("another program beside sudo may be reading the terminal")
		}
	}
	if !t.silent {
		return errors.New("the terminal would echo what is typed")
	}
	return nil
}

func (t processTable) hasChild(parent process) bool {
	for _, p := range t.processes {
		if p.parent == parent.id {
			return true
		}
	}
	return false
}

// competes reports whether p, in the foreground with sudos, might take their input.
func (t processTable) competes(p process, sudos []process) bool {
	if !p.terminalInput || strings.Contains(p.waitsIn, "pipe") {
		return false
	}
	if p.waitsIn == "wait_woken" || p.waitsIn == "n_tty_read" {
		return true
	}
	for _, sudo := range sudos {
		if t.descends(sudo, func(ancestor process) bool { return ancestor.id == p.id }) {
			return false // a script that waits for its sudo
		}
	}
	return true
}
