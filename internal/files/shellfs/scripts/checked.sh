# Writes one file as write.sh does, but takes that back unless the caller says to keep it.
#   length    that of the content, after which the caller says "wait" now and then, or "keep"
#   patience  the seconds after which a silent caller counts as gone
#   spare     a name for the copy of the old file

receive() {
	[ "$length" = 0 ] || head -c "$length" >&3 || return
	[ "$(facts %s %z -L "$staged")" = "$length" ] || return 97
}

# state prints all that a write can change of $p.
state() { [ ! -e "$p" ] || { facts %a %Mp%Lp "$p" && $digest <"$p"; } 2>/dev/null; }

# back_up copies the old file, for this account alone, and away from its folder, all of
# which the check may read.
back_up() {
	former_file
	find_digest || fail 'the server has no program for SHA-256, which a check needs'
	backup= written= kept= timer= reader=
	trap 'rm -f "$t" "$backup"' EXIT
	if [ -e "$p" ]; then
		[ -r "$p" ] || exit 99
		set -- $(facts '%a %s' '%Mp%Lp %z' "$p")
		[ "$2" -le 16777216 ] || exit 105
		former_mode=$1 backup=${TMPDIR:-/tmp}/$spare
		(set -C && { is_input "$p" || exit 95; } && cat >"$backup") <"$p" || unfilled "${backup%/*}"
	fi
	former_state=$(state)
	flock -n 3 2>/dev/null
	trap settle EXIT
	note B "$backup"
}

# settle ends the script, however that comes about.
settle() {
	ending=$?
	trap '' HUP INT PIPE TERM
	[ -z "$timer" ] || kill -KILL $timer $reader 2>/dev/null
	[ ! -e "$t" ] || rm -f "$t"
	# With status 95, what is there was never ours.
	if [ -n "$kept" ] || [ $ending = 95 ]; then now=$former_state; else now=$(state); fi
	if [ "$now" != "$former_state" ]; then
		[ "$now" = "${written:-$now}" ] || exit 106
		put_back >/dev/null 2>&1
		[ "$(state)" = "$former_state" ] || exit 107
	fi
	[ -z "$backup" ] || rm -f "$backup"
	exit $ending
}

put_back() {
	if [ -z "$backup" ]; then
		rm -f "$p"
		while [ $((made -= 1)) -ge 0 ] && below=${PWD##*/} && cd -P .. && rmdir "./$below"; do :; done
		p=$spare # which is as absent from here
		return
	fi
	mode=${mode:+$former_mode} append= sum= stamp= on_signal= force=1
	lock() { :; } # it is held
	(store take_backup)
	rm -f "./$temp" "${TMPDIR:-/tmp}/$temp"
	# On a full disk, the old content may still fit where the new lies.
	[ "$(state)" = "$former_state" ] || (staged=$backup && copy_in)
}
take_backup() { cat "$backup" >&3; }

# listen gives the caller's next word as its status: 0 for keep, and 1 for wait.
listen() {
	sleep "$patience" &
	timer=$!
	{
		read -r word
		kill -KILL $timer
		case $word in keep) exit 0 ;; wait) exit 1 ;; *) exit 2 ;; esac
	} <&6 &
	reader=$!
	! wait $timer || kill -KILL $reader
	wait $reader
	set -- $?
	timer=
	return $1
} >/dev/null 2>&1

set -f
store receive back_up
ending=$?
trap 'exit 1' HUP INT PIPE TERM
[ $ending = 0 ] || exit $ending
written=$(state)
# The check is to find no staged file, and to be able to run this one.
[ ! -e "$t" ] || rm -f "$t"
exec 3>&- 5>&- 8<&- 6<&0
lock
say written
while :; do
	listen
	case $? in 0) kept=1 && exit 0 ;; 1) ;; *) exit 97 ;; esac
done
