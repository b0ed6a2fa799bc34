package remote

import "strings"

// The wrapper's steps, in the order in which they run. They are POSIX sh, and
// every name of theirs starts with _hl, since the command can see them.
//
// The wrapper has its own text in $_hl, and runs up to three times, passing
// itself on with the stage as $1 and the account's home as $2:
//
//	(anything else)  as the account, straight from the login shell
//	root             under sudo, with the account's LC_ALL as $3
//	placed           in bash and in a session of its own, ready for the command
//
// Each program that a step starts costs a call about half a millisecond.
const (
	// _hl_mark KIND VALUE prints a mark. Its lead byte stands here as an escape,
	// so that ps cannot print one.
	stepDeclare = `
		set +eux
		_hl_mark() { printf '\370%s\n' "$_hl_tag$1$2"; }`

	// SUDO is replaced. The C locale makes sudo's refusals legible.
	stepBecomeRoot = `
		if [ "$1" = root ]; then
			LC_ALL=$3
			[ "$3" ] || unset LC_ALL
		elif [ "$1" != placed ]; then
			_hl_locale=$LC_ALL
			export LC_ALL=C
			SUDO
		fi`

	// From here on the real standard error is descriptor 3, so the wrapper's shell
	// can say nothing. A bash that OpenSSH has made a leader is in its place already.
	// MOVE is replaced by the next step in quotes, which spares it even parsing that.
	stepPlace = `
		if [ "$1" != placed ]; then
			exec 3>&2 2>/dev/null
			[ "$0" = bash ] && kill -0 -$$ || eval MOVE
			set -- placed "$HOME"
		fi`

	// Under sudo and Dropbear the wrapper is no leader. Without setsid, job control
	// still gives it a process group.
	stepMove = `
		_hl_stage=$1 _hl_home=$HOME _hl_sh=sh
		[ "$1" = root ] && _hl_home=$2
		[ "$_hl_plain" ] || ! command -v bash >/dev/null || _hl_sh="bash --norc"
		set -- $_hl_sh -c "$_hl" ${_hl_sh% *} placed "$_hl_home"
		if [ "$_hl_stage" = root ] || ! kill -0 -$$; then
			if command -v setsid >/dev/null; then setsid "$@"; else set -m; "$@"; fi
			exit
		fi
		[ $1 = sh ] || exec "$@"`

	// _hl_enter FOLDER
	stepDeclareEnter = `
		_hl_enter() {
			cd "$1" >/dev/null && return
			[ -d "$1" ]
			_hl_mark F $? >&3
			exit 0
		}`

	// The wrapper outlasts a signal to its group, to report the status. If a start
	// mark cannot be written the caller has given up, and the command must not run.
	stepStart = `
		trap : HUP INT QUIT USR1 USR2 PIPE
		trap _hl_stopped=1 TERM
		_hl_mark S $$ && _hl_mark S $$ >&3 || exit 1`

	stepReadLine = `IFS= read -r _hl_preamble`

	// A preamble of one line writes its newlines as $_hl_n.
	stepDeclareNewline = `
		_hl_n=$(printf '\n.')
		_hl_n=${_hl_n%.}`

	// head may read ahead, so the rest of the input waits for the mark.
	stepReadBytes = `
		_hl_preamble=$(head -c $_hl_size)
		_hl_mark L >&3`

	// The watchdog learns that the session is gone when it can no longer write.
	stepWatch = `
		_hl_id=$$
		(
			trap : HUP INT QUIT USR1 USR2 PIPE TERM
			while sleep 1; _hl_mark B >&3; do :; done
			_hl_end
		) </dev/null >/dev/null & _hl_watchdog=$!`

	// The next five run in a subshell, which the command may end or replace.
	stepBecomeCommand = `
		set --
		exec 2>&3 3>&-`

	// This comes before the preamble, which may change PATH.
	stepFindShell = `
		_hl_option=
		_hl_shell=$(command -v bash) && _hl_option=--norc || _hl_shell=$(command -v sh)`

	// The preamble's last word shows that nothing was cut off.
	stepApplyPreamble = `
		eval "$_hl_preamble"
		[ "$_hl_whole" ] || exit 126`

	stepEval     = `eval "$_hl_line"`
	stepOwnShell = `exec "$_hl_shell" ${_hl_option:+"$_hl_option"} -c "$_hl_line" "${_hl_shell##*/}"`

	stepReport = `
		_hl_status=$?
		_hl_mark E $_hl_status
		_hl_mark E $_hl_status >&3`

	// The wrapper takes over from the watchdog for as long as the command's
	// children live; with no /proc it cannot tell, and ends them at once. If the
	// session is gone already, it leaves them to the watchdog, which knows them best.
	stepLinger = `
		_hl_mark B >&3 || wait
		kill -KILL $_hl_watchdog
		if [ -e /proc/self/stat ]; then
			while [ -z "$_hl_stopped" ] && _hl_find && _hl_mark B >&3; do sleep 1; done
			_hl_find || exit 0
		fi
		_hl_end`

	// Any other status thus means that the wrapper was killed.
	stepExit = `exit 0`
)

// These functions are about the command whose wrapper is process $_hl_id. They
// run no program but sleep.
const (
	// _hl_find lists in $_hl_live the live processes of the wrapper's session, less
	// the caller, and fails if there are none. If the wrapper leads no session, its
	// group and its descendants count instead, which $_hl_kin collects. With no
	// /proc, the list is the group as a whole.
	//
	// _hl_stat FILE leaves a process's id, state, parent, group and session in $_hl_stat.
	declareFind = `
		_hl_stat() {
			read -r _hl_stat <$1 && _hl_stat="${_hl_stat%% *} ${_hl_stat##*) }"
		}
		_hl_find() {
			_hl_live= _hl_known=$_hl_kin
			if ! _hl_stat /proc/self/stat; then
				kill -0 -$_hl_id && _hl_live=-$_hl_id
				return
			fi
			_hl_self=${_hl_stat%% *}
			for _hl_file in /proc/[0-9]*/stat; do
				_hl_stat $_hl_file || continue
				set -- $_hl_stat
				if [ "$5" != $_hl_id ]; then
					case "$_hl_kin " in
						*" $1 "*) ;;
						*" $3 "*) [ $5 != $1 ] && _hl_kin="$_hl_kin $1" || continue ;;
						*) [ $1 = $_hl_id ] || [ "$4" = $_hl_id ] && _hl_kin="$_hl_kin $1" || continue ;;
					esac
				fi
				[ $2 = Z ] || [ $1 = $_hl_self ] || _hl_live="$_hl_live $1"
			done
			[ "$_hl_kin" = "$_hl_known" ] || _hl_find
			[ "$_hl_live" ]
		}`

	// _hl_end sends them TERM, and KILL to what is left a second later. It fails if
	// some survive. Not every sleep takes fractions.
	declareEnd = `
		_hl_end() {
			_hl_find
			kill -TERM ${_hl_live:--$_hl_id}
			for _hl_pause in .01 .02 .07 .2 .3 .4; do
				_hl_find || break
				sleep $_hl_pause || { sleep 1; break; }
			done
			for _hl_pause in .01 .05 .2 .5; do
				_hl_find
				kill -KILL $_hl_live -$_hl_id
				[ "$_hl_live" ] || return 0
				sleep $_hl_pause
			done
			! _hl_find
		}`

	// A wrapper that is still there afterwards had children that could not be found.
	stepStop = `
		_hl_end || exit
		[ -e /proc/self/stat ] || ! kill -0 $_hl_id`
)

// oneLine joins the lines of steps, so that the shell's messages count the command's
// own lines. It is not for a caller's text, nor for a line that ends in a pattern.
func oneLine(steps ...string) string {
	var text strings.Builder
	separator := ""
	for _, step := range steps {
		for line := range strings.Lines(step) {
			if line = strings.TrimSpace(line); line == "" {
				continue
			}
			text.WriteString(separator)
			text.WriteString(line)
			separator = ";"
			switch line[strings.LastIndexByte(line, ' ')+1:] {
			case "{", "(", "then", "else", "do", "in", ";;":
				separator = " "
			}
		}
	}
	return text.String()
}
