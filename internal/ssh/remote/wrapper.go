package remote

import "strings"

// The wrapper is what a shell of ours runs: the boot steps, and then requests. All
// are POSIX sh, and every name in them starts with _hl, since the command can see it.
// Each program that a step starts costs a call about half a millisecond.

// The boot steps find their own text in $_hl.
const (
	// From here on the real standard error is descriptor 3, so the shell can say
	// nothing. A bash that OpenSSH has made a leader is in its place already, if
	// its start-up files have changed nothing but variables.
	stepPlace = `
		set +eux
		if [ -z "$_hl_placed" ]; then
			exec 3>&2 2>/dev/null
			case $0,${#IFS},$#,$-,$SHELLOPTS,$BASHOPTS in
				*glob:*|*globstar*|*alias*|*nocase*|*xpg_echo*) ;;
				bash,3,0,hBc,braceexpand:hashall:interactive-comments,*) compgen -A function >/dev/null || ! kill -0 -$$ || _hl_placed=1 ;;
			esac
			if [ "$_hl_placed" ]; then trap - DEBUG ERR EXIT; else
				` + stepChooseShell + `
				kill -0 -$$ && exec "$@"
				` + stepLead + `
			fi
		fi
		unset _hl _hl_placed`

	// Any other shell gives way to a new one, and its argument list goes with it.
	stepChooseShell = `
		export _hl _hl_placed=1
		command -v bash >/dev/null && set -- bash --norc || set -- sh
		set -- "$@" -c 'eval "$_hl"'`

	// That one leads a session or, without setsid, a process group. setsid would not
	// wait for the child that it must start if it is a leader itself.
	stepLead = `
		command -v setsid >/dev/null || { set -m; "$@"; exit; }
		kill -0 -$$ || exec setsid "$@"
		setsid "$@"
		exit`

	// _hl_mark KIND VALUE prints a mark. Its lead byte stands here as an escape, so
	// that nothing which shows this text can print one. A command can leave a pipe
	// full and non-blocking; opened anew, it blocks again.
	stepDeclare = `
		_hl_mark() {
			set -- '\370%s\n' "$_hl_tag$1$2"
			printf "$@" || printf "$@" >>/proc/self/fd/1
		}`

	// This is what a command inherits from the start-up files.
	stepShowEnvironment = `
		_hl_mark V
		export -p
		umask
		pwd`

	// From 4.1 on, bash can read a known number of bytes at once.
	// _hl_set NAME FORMAT gives a variable what printf makes of the format.
	// To look the parent up in /proc dates it, for stepCheckGroups.
	stepReady = `
		[ -e /proc/$PPID ]
		case $BASH_VERSION in
			''|[123].*|4.0*) _hl_quick= ;;
			*) _hl_quick=1 ;;
		esac
		_hl_set() {
			[ "$_hl_quick" ] && printf -v $1 -- "$2" && return
			_hl=$(printf "x$2x")
			_hl=${_hl#x}
			eval $1='${_hl%x}'
		}
		[ "$_hl_quick" ] && [ "${SHELL##*/}" = bash ] && [ "$SHELL" -ef "$BASH" ]
		_hl_mark R $?`

	// A request follows a line with its key and its size. Other processes of the
	// account can write to this input, but cannot know a key that a request has set.
	// One that was cut off is not run.
	stepServe = `
		while read -r _hl_proof _hl_size && [ "$_hl_proof" = "$_hl_key" ]; do
			if [ "$_hl_quick" ]; then LC_ALL=C read -rN $_hl_size _hl; else IFS= read -r _hl; fi || break
			eval "$_hl"
		done
		exit 0`
)

// The steps of a request, in the order in which they run.
const (
	// A connection keeps the groups that the account had when it was made, and the
	// parent is the server's process for it. THEN is replaced.
	stepCheckGroups = `
		if ! [ /proc/$PPID -nt /etc/group ] || ! [ /proc/$PPID -nt /etc/passwd ]; then
			_hl_sum() { _hl_total=0; for _hl_g do _hl_total=$((_hl_total+_hl_g*_hl_g+_hl_g)); done; }
			if _hl_due=$(id -G "$LOGNAME"); then
				_hl_sum $_hl_due
				_hl_due=$_hl_total
				_hl_sum $(id -G)
				[ $_hl_due = $_hl_total ] || { _hl_mark G; THEN; }
			fi
		fi`

	// _hl_enter FOLDER
	stepDeclareEnter = `
		_hl_enter() {
			cd "$1" >/dev/null && return
			[ -d "$1" ]
			_hl_mark F $? >&3
			exit 0
		}`

	// The wrapper outlasts a signal to its group, to report the status.
	stepOutlast = `
		trap : HUP INT QUIT USR1 USR2 PIPE
		trap _hl_stopped=1 TERM`

	// If a start mark cannot be written the caller has given up, and the command must not run.
	stepStart = `_hl_mark S $$ && _hl_mark S $$ >&3 || exit 1`

	// The watchdog learns that the session is gone when it can no longer write.
	stepWatch = `
		_hl_id=$$
		(
			trap : HUP INT QUIT USR1 USR2 PIPE TERM
			while sleep 1; _hl_mark B >&3; do :; done
			_hl_end
		) </dev/null >/dev/null & _hl_watchdog=$!`

	// The next four run in a subshell, which the command may end or replace.
	stepBecomeCommand = `
		set --
		exec 2>&3 3>&-`

	// This comes before the command's variables, which may change PATH.
	stepFindShell = `_hl_shell=${BASH:-$(command -v sh)}`

	stepEval = `eval "$_hl_line"`

	stepOwnShell = `
		export _hl_line _hl='_hl_own=$_hl_line;unset _hl _hl_line;eval "$_hl_own"'
		exec "$_hl_shell" ${BASH:+--norc} -c 'eval "$_hl"' "${_hl_shell##*/}"`

	stepReport = `
		_hl_status=$?
		_hl_mark E $_hl_status
		_hl_mark E $_hl_status >&3`

	// A command's children can hold its streams after it has ended, and would die of
	// writing to them once the channel is closed. There are two ways to prevent that.
	//
	// Where the streams are pipes that can be opened again, the command writes
	// straight to them. The wrapper then trades its writing ends for reading ends,
	// so that the client sees whether any writer is left. If none is, it sends a line.
	testCanHold = `[ -p /proc/self/fd/1 ] && [ -r /proc/self/fd/1 ] && [ -p /proc/self/fd/3 ]`
	stepHold    = `
		[ -z "$_hl_stopped" ] || exit 0
		_hl_mark H
		exec 4</proc/self/fd/1 5</proc/self/fd/3 >/dev/null 3>&-
		trap - TERM
		read -r _hl && exit 0
		cd /
		cat <&4 4<&- 5<&- & cat <&5 4<&- 5<&- & exit 0`

	// Elsewhere each stream goes through a relay, which marks its end, and which goes
	// on reading when it can no longer write. RUN is replaced.
	stepRelay = `
		_hl_relay() {
			trap '' HUP INT QUIT USR1 USR2 PIPE TERM
			cat || exec cat >/dev/null
			_hl_mark Z
		}
		{
			trap : HUP INT QUIT USR1 USR2 PIPE TERM
			{
				trap : HUP INT QUIT USR1 USR2 PIPE TERM
				RUN
			} 3>&1 >&4 4>&- | _hl_relay >&3 3>&- 4>&-
		} 4>&1 | _hl_relay 3>&-`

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

	// This outlasts the wrapper by a second at most. GONE is replaced by what to do
	// if the link ends first.
	stepFollow = `
		trap : PIPE
		while sleep 1; kill -0 $_hl_id; do
			_hl_mark B || { GONE; exit; }
		done`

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
