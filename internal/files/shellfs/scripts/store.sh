# store RECEIVER gives the file $p the content that RECEIVER writes to descriptor
# 3, which is the temporary file $t, also known as $staged.
#   temp         a name that no one can foresee
#   mode         the file's mode; if empty an existing file keeps its own,
#   fresh        and a new one gets this, or else follows the umask
#   stamp, when  the option and argument of touch, or empty
#   append       not empty to add to the end
#   sum          the SHA-256 that the old content must have, or empty
store() {
	t=
	trap '[ -z "$t" ] || rm -f "$t"' EXIT
	trap 'exit 1' HUP INT PIPE TERM
	regular
	follow
	stage
	pin
	$1 || exit
	[ ! -e "$p" ] || [ -n "$append" ] || flush "$staged" || exit
	[ -z "$sum" ] || unchanged || exit 95
	[ ! -L "$p" ] || exit 95
	regular
	[ -z "$stamp" ] || touch $stamp "$when" "$staged" || exit
	if [ ! -e "$p" ] && [ -z "$apart" ]; then
		[ -z "${mode:-$fresh}" ] || chmod "${mode:-$fresh}" "$staged" || exit
		rename "$t" "$p" || exit
		t=
	elif [ -z "$apart$append" ] && swap 2>/dev/null; then
		t=
	else
		copy_in
	fi
}

# stage opens $t beside $p or, if that folder takes no new files, apart from it.
# Others know it as $full.
stage() {
	regular
	if [ -e "$p" ]; then
		[ -w "$p" ] || fail 'Permission denied'
		umask 077
	else
		[ -z "$mode$fresh" ] || umask 077
	fi
	set -C
	t=./$temp full=${PWD%/}/$temp apart=
	note T "$full"
	if ! { command exec 3>"$t"; } 2>/dev/null; then
		why=$({ true >"$t"; } 2>&1)
		case $why in *space* | *quota*) fail "$why" ;; esac
		[ -e "$p" ] || fail "$why"
		t=${TMPDIR:-/tmp}/$temp apart=1
		full=$t
		note T "$full"
		exec 3>"$t"
	fi
	set +C
}

# rename is mv, but never into a folder, or a link to one, that has taken the place
# of its target. The mv of BSD and of an old BusyBox cannot be told so.
rename() {
	mv -fT "$@" 2>/dev/null && return
	case $(mv -T 2>&1) in *' option'*) mv -f "$@" ;; *) mv -fT "$@" ;; esac
}

# flush puts files on the disk, so that a power cut does not take old and new at once.
flush() { ! command -v sync >/dev/null || sync "$@"; }

unchanged() {
	find_digest || fail 'the server has no program for SHA-256, which the check for changes needs'
	has_sum "$sum"
}
has_sum() { [ -f "$p" ] && found=$($digest <"$p") && [ "${found%% *}" = "$1" ]; }

# swap renames $t onto $p, unless that would lose hard links, an access list, a
# security label or the owner. A mount point refuses the rename.
swap() {
	set -- $(facts '%h %u:%g %a' '%l %u:%g %Mp%Lp' "$p")
	[ "$1" = 1 ] || return
	listing=$(ls -ldnL "$p" "$staged") || return
	! has_lists "$listing" "$p" "$staged" || return
	case $listing in ??????????.*) chcon --reference="$p" "$staged" || return ;; esac
	chown "$2" "$staged" && chmod "${mode:-$3}" "$staged" || return
	# If mv was killed after its work, copy_in would copy the file onto itself.
	rename "$t" "$p" || [ ! -e "$t" ]
}

# has_lists LISTING FILE... reports whether one of the files has an access list.
# Their listing by ls -l marks it, except with BusyBox.
has_lists() {
	case "$newline$1" in *"$newline"??????????[+@]*) return 0 ;; esac
	shift
	command -v getfacl >/dev/null && [ -n "$(getfacl -s "$@" 2>/dev/null)" ]
}
newline=$(printf '\n.')
newline=${newline%.}

# copy_in writes $t into the old file, and goes on if the link is lost meanwhile.
copy_in() {
	trap '' HUP INT PIPE TERM
	# To open it for writing would make a file wherever a new link leads.
	if [ -O / ] && [ ! -O . ]; then exec 5<"$p"; else exec 5>>"$p"; fi
	old=/proc/self/fd/5
	[ -f $old ] || old=$p
	before=$(facts '%s %a %d:%i' '%z %Mp%Lp %d:%i' "$p") || exit
	set -- $before
	[ "$3" = "$(identity "$old")" ] || exit 95
	exec 5>>"$old"
	[ -z "$mode" ] || [ $((0$2)) = $((0$mode)) ] || chmod "$mode" "$old" || exit
	note F "${PWD%/}/${p#./}"
	note K "$full"
	if [ -n "$append" ]; then
		cat "$staged" >&5 || { cut_to "$1" "$old" && note K '' && exit 1 || keep; }
	else
		exec 5>"$old"
		cat "$staged" >&5 || keep
		flush "$old" 2>/dev/null # the files of /proc refuse
	fi
	note K ''
	# A write clears setuid and setgid. Only the owner may set them, or the time.
	case ${mode:-$2} in [1-7]???) chmod "${mode:-$2}" "$old" 2>/dev/null ;; esac
	[ -z "$stamp" ] || touch $stamp "$when" "$old" 2>/dev/null || :
}

keep() {
	t=
	exit 96
}

cut_to() { dd if=/dev/null of="$2" bs=1 seek="$1" 2>/dev/null; }
