package remote

import (
	"cmp"
	"crypto/rand"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	// sudo's prompt is the shell's tag and this. It is plain text, unlike a mark,
	// because sudo-rs takes nothing else. sudo prints %% as %, so its own argument
	// list cannot pass for the prompt.
	promptSuffix   = "-%-asks:"
	promptArgument = "-%%-asks:"

	// maxLogged bounds the line in sudo's log.
	maxLogged = 16 << 10
)

const (
	// This is all of ours that stands in sudo's argument list and its log.
	elevatedShell = `sh -c 'printf "\370%sA\n" $0;read -r _hl;eval "$_hl"' $_hl_tag "$LC_ALL"`

	// By its number, the account is in no argument list for pgrep to find.
	stepFindUser = `_hl_uid=$(id -u -- "$_hl_user") && export _hl_uid || { _hl_mark U; exit 1; }`

	// SUDO and DOAS are replaced. doas logs only arguments, so it is first given the
	// line with nothing to do. Root often has neither, and needs neither.
	stepElevate = `
		if command -v sudo >/dev/null; then
			SUDO
		elif [ "$_hl_uid" ] && [ "$(id -u)" = 0 ] && setpriv --reset-env true; then
			_hl_gid=$(id -g -- "$_hl_user")
			setpriv --reuid=$_hl_uid --regid=$_hl_gid --init-groups --reset-env ` + elevatedShell + ` 2>&3 3>&-
		elif command -v doas >/dev/null; then
			_hl_mark D
			DOAS sh -c : "$_hl_log" 2>&3 && DOAS ` + elevatedShell + ` 2>&3 3>&-
		else
			_hl_mark N
		fi
		_hl_status=$?
		_hl_mark K $_hl_status
		_hl_mark K $_hl_status >&3`

	// After a refusal, this finds out what sudo tells without a password. AS is replaced.
	stepExplain = `
		_hl_status=$?
		if [ $_hl_status = 1 ] && sudo -n -l >/dev/null </dev/null; then
			_hl_mark L
			sudo -n -l AS-- sh >/dev/null </dev/null && _hl_mark Y
		fi
		(exit $_hl_status)`

	// script supplies the terminal, and the real streams go round it.
	stepOnTerminal = `
		(
			export _hl _hl_tag _hl_log SHELL=/bin/sh
			exec script -qec 'eval "$_hl"' /dev/null 4<&0 5>&1 </dev/null >/dev/null 2>&3
		)`

	// The shell under sudo reads this a byte at a time, so it is short. It leaves the
	// boot steps, of SIZE bytes, to the next. The account's LC_ALL is in $1.
	stepElevated = `
		LC_ALL=$1
		[ "$1" ] || unset LC_ALL
		unset PS2
		exec 3>&2 2>/dev/null
		_hl='read -rNSIZE _hl||read -r _hl;eval "$_hl"'` + stepChooseShell + stepLead

	// As root, this reads sudo's own settings and those for the account.
	stepInspectTimestamp = `
		_hl_settings=$(exec </dev/null; sudo -V && sudo -l -U "$SUDO_USER") && case $_hl_settings in
			*global*|*!tty_tickets*) false ;;
		esac
		_hl_mark T $?`
)

// sudoOptions returns them with a space after each.
func (p *Process) sudoOptions() string {
	options := "-n "
	if p.sudo.mayAsk {
		options = "-S -p " + p.shell.tag + promptArgument + " "
		if !p.sudo.timestamp {
			options = "-k " + options
		}
	}
	if p.command.User != "" {
		options += `-H -u "#$_hl_uid" `
	}
	return options
}

// sudoRequest returns what the account's own shell does for a command with sudo.
func (p *Process) sudoRequest() (q request) {
	c, as, doas := p.command, "", "doas -n"
	if c.User != "" {
		as, doas = `-u "#$_hl_uid" `, "doas -n -u $_hl_uid"
		q.assign("_hl_user", c.User)
		q.add(stepFindUser)
	}
	if !p.sudo.startsShell() {
		return p.programRequest(q)
	}
	p.shell.key = rand.Text()
	q.add("_hl_key=" + p.shell.key)
	q.assign("_hl_log", logEntry(c))

	// sudo logs a variable that it is asked to keep, and by default keeps PS2 even
	// without SETENV. The C locale makes its complaints the same everywhere.
	sudo := `PS2=$_hl_log LC_ALL=C sudo ` + p.sudoOptions() + `--preserve-env=PS2 -- ` + elevatedShell
	if p.sudo.form == formNamedShell {
		sudo = `LC_ALL=C sudo ` + p.sudoOptions() + `-- ` + elevatedShell + ` "$_hl_log"`
	}
	sudo += " 2>&3 3>&-"
	if !p.sudo.eager {
		sudo = oneLine(sudo, strings.Replace(stepExplain, "AS", as, 1))
	}
	if p.sudo.terminal {
		q.assign("_hl", oneLine("exec <&4 >&5 4<&- 5>&- 2>/dev/null", stepDeclare, sudo))
		sudo = stepOnTerminal
	}
	if c.startsInOwnHome() { // which the other side of sudo does not know
		q.enter([]string{"~"})
	}
	q.add(strings.NewReplacer("SUDO", sudo, "DOAS", doas).Replace(stepElevate))
	if c.startsInOwnHome() {
		q.add(`cd "$OLDPWD" >/dev/null`)
	}
	if p.sudo.eager { // after a refusal, what was meant for the other shell is still to come
		q.add(`[ $_hl_status = 0 ] || exit`)
	}
	return q
}

// programRequest has sudo run the line itself, as a command of the account's. Its
// refusal would then pass for the command's failure, so it is asked first.
func (p *Process) programRequest(q request) request {
	c, sudo := p.command, "sudo "+p.sudoOptions()
	q.enter(c.folders)
	q.assign("_hl_line", strings.Replace(sudo, "-H ", "", 1)+"-l -- "+c.Line)
	q.add(`LC_ALL=C eval "$_hl_line" >/dev/null 2>&3 || exit 1`)
	c.Line = "exec " + sudo + "-- " + c.Line
	if p.sudo.mayAsk && c.Stdin == nil {
		c.Stdin = strings.NewReader("") // sudo must be able to read the password
	}
	q.run(c, false, false)
	return q
}

func logEntry(c Command) string {
	entry := c.Line
	if c.isOwn() {
		entry = cmp.Or(c.Purpose, "a script of its own")
	}
	if len(entry) > maxLogged {
		entry = strings.ToValidUTF8(entry[:maxLogged], "") + "..."
	}
	return "hostlink: " + entry
}

// writeElevated writes all that the shell under sudo reads. It leaves any failure with w.
func (p *Process) writeElevated(w io.Writer, inspect bool) {
	var q request
	if inspect {
		q.add(stepInspectTimestamp)
	}
	c := p.command
	folders := slices.Clone(c.folders)
	if c.startsInOwnHome() {
		folders[0] = "." + folders[0][1:]
	}
	if c.User != "" && p.runner.config.Workdir == "" {
		q.add(`cd || cd /`) // a system account's home may not exist
	}
	q.enter(folders)
	q.run(c, false, p.sudo.keepsParent())
	boot := p.shell.boot(false, nil) + "\n"
	_, _ = io.WriteString(w, strings.Replace(oneLine(stepElevated), "SIZE", strconv.Itoa(len(boot)), 1)+"\n"+boot)
	q.frameTo(w, p.shell.tag)
	_, _ = w.Write(c.early)
}
