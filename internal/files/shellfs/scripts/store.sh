# store RECEIVER [LAST] gives the file $p the content that RECEIVER writes to descriptor
# 3, which is the temporary file $t, also known as $staged. LAST runs once $p is locked.
#   temp         a name that no one can foresee
#   mode         the file's mode; if empty an existing file keeps its own,
#   fresh        and a new one gets this, or else follows the umask
#   stamp, when  the option and argument of touch, or empty
#   append       not empty to add to the end
#   sum          the SHA-256 that the old content must have, "none" for no file, or empty
#   new_owner    UID:GID for a new file, or empty
#   force        not empty to write one's own file even if it is read-only
#   on_signal    what a signal does
store() {
	t=
	trap '[ ! -e "$t" ] || rm -f "$t"' EXIT
	trap "$on_signal" HUP INT PIPE TERM
	regular
	follow
	stage
	pin
	$1 && { [ ! -e "$p" ] || [ -n "$append" ] || flush "$staged"; } || unfilled "${t%/*}"
	lock
	[ ! -L "$p" ] || exit 95
	regular
	$2
	[ -z "$stamp" ] || touch $stamp "$when" "$staged" || exit
	if [ ! -e "$p" ] && [ -z "$apart" ]; then
		unchanged || exit 95
		[ -z "$new_owner" ] || chown "$new_owner" "$staged" || exit 99
		[ -z "${mode:-$fresh}" ] || chmod "${mode:-$fresh}" "$staged" || exit
		rename "$t" "$p" || exit
	elif [ -n "$apart$append" ] || ! match_rights 2>/dev/null; then
		copy_in
	elif keeps_inode; then
		refill
	else
		unchanged || exit 95
		swap 2>/dev/null || copy_in
	fi
}

# stage opens $t beside $p or, if that folder takes no new files, apart from it.
# Others know it as $full.
stage() {
	regular
	if [ -e "$p" ]; then
		[ -w "$p" ] || [ -z "$force" ] || chmod u+w "$p"
		may_write "$p"
		umask 077
	else
		[ -z "$mode$fresh" ] || umask 077
	fi
	set -C
	t=./$temp full=${PWD%/}/$temp apart=
	note T "$full"
	if ! { command exec 3>"$t"; } 2>/dev/null; then
		[ -e "$p" ] || { (true >"$t") && false || unwritable .; }
		[ ! -w . ] || has_room . || exit 100
		t=${TMPDIR:-/tmp}/$temp apart=1
		full=$t
		note T "$full"
		command exec 3>"$t" || unwritable "${t%/*}"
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
# Without -d, the sync of uutils flushes every disk; an old one of GNU can do nothing else.
flush() {
	! command -v sync >/dev/null || sync -d "$@" && return
	failure=$?
	case $(sync --help 2>&1) in *' -d'* | *'[-d'*) return $failure ;; esac
	sync
}

# match_rights gives $t the owner, mode and security label of $p. It fails if $t cannot
# take the place of $p even so, because of hard links or an access list.
match_rights() {
	set -- $(facts '%h %u:%g %a' '%l %u:%g %Mp%Lp' "$p")
	[ "$1" = 1 ] || return
	old_mode=$3
	listing=$(ls -ldnL "$p" "$staged") || return
	! has_lists "$listing" "$p" "$staged" || return
	case $listing in ??????????.*) chcon --reference="$p" "$staged" || return ;; esac
	chown "$2" "$staged" && chmod "${mode:-$3}" "$staged"
}

# swap renames $t onto $p, which a mount point refuses. A killed mv may have done its work.
swap() { rename "$t" "$p" || [ ! -e "$t" ]; }

# keeps_inode is the rule that filesys.Kind describes. Here bash can also be seen to
# run a script that has no mark of one.
keeps_inode() {
	[ $((0$old_mode & 0111)) = 0 ] && [ $((0$old_mode)) = $((0${mode:-$old_mode})) ] && [ -r "$p" ] || return
	case $p in *.sh | *.bash | *.ksh | *.zsh) return 1 ;; esac
	case $(head -c 512 "$p" | tr 'N\000' nN) in '#!'* | *N*) return 1 ;; esac
	(set +f && for script in /proc/[0-9]*/fd/255; do [ ! "$script" -ef "$p" ] || exit; done) || return
	open_old
	[ "$new_size" -le 16777216 ]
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

# open_old opens $p on descriptor 5, known as $old, and the staged content on 8.
open_old() {
	# To open it for writing would make a file wherever a new link leads.
	if [ -O / ] && [ ! -O . ]; then exec 5<"$p"; else exec 5>>"$p"; fi
	old=/proc/self/fd/5
	[ -f $old ] || old=$p
	before=$(facts '%a %d:%i' '%Mp%Lp %d:%i' "$p") && opened=$(facts '%d:%i %s' '%d:%i %z' -L "$old" "$staged") || exit
	set -- $before $opened
	[ "$2" = "$3" ] || exit 95
	old_mode=$1 old_size=$4 new_size=$6
	exec 5>>"$old" 8<"$staged"
}

# refill keeps the old file, and yet $p always leads to whole content: the staged file
# stands in while the old one is filled under a second name.
refill() {
	trap '' HUP INT PIPE TERM
	original=$t.original
	note F "${PWD%/}/${p#./}"
	note K "$full.original"
	flock -n 3 2>/dev/null
	ln -T "$p" "$original" 2>/dev/null
	if [ ! -e "$original" ]; then # a mount point, or a disk without hard links
		copy_in
		return
	fi
	unchanged || give_up 95
	swap || give_up 1
	[ "$old" != "$p" ] || old=$original staged=$p
	make_room
	room=$?
	[ $room != 0 ] || overwrite
	[ "$p" -ef "$staged" ] || give_up 95 # a program has replaced the stand-in
	rename "$original" "$p" || [ ! -e "$original" ] || keep
	note K ''
	[ $room = 0 ] || exit $room
	# What a program has added to the stand-in.
	while IFS= read -r line; do printf '%s\n' "$line"; done <&8 >&5
	printf %s "$line" >&5
}

give_up() {
	rm -f "$original" && note K ''
	exit "$1"
}

# copy_in writes $t into the old file, and goes on if the link is lost meanwhile.
copy_in() {
	trap '' HUP INT PIPE TERM
	note K ''
	open_old
	unchanged || exit 95
	[ -z "$mode" ] || [ $((0$old_mode)) = $((0$mode)) ] || chmod "$mode" "$old" || { [ -O "$old" ] || exit 99; exit 1; }
	note F "${PWD%/}/${p#./}"
	note K "$full"
	make_room || { room=$? && note K '' && exit $room; }
	overwrite
	note K ''
}

# make_room adds what lies past the old file's end, which is all of an append and all
# for an empty file. If the disk does not take that, the file is left as it was.
make_room() {
	if [ -n "$append" ] || [ "$old_size" = 0 ]; then
		cat <&8 >&5 && return
	else
		[ "$new_size" -gt "$old_size" ] || return 0
		tail -c +$((old_size + 1)) "$staged" >&5 && return
	fi
	cause=1
	! is_full . && has_room "$p" || cause=100
	cut_to "$old_size" "$old" || keep
	return $cause
}

# overwrite replaces the old bytes where they lie. It sets the length first, so that
# what a program appends from then on stays.
overwrite() {
	if [ -z "$append" ]; then
		[ "$old_size" = 0 ] || { cut_to "$new_size" "$old" && pour; } || keep
		flush "$old" 2>/dev/null # the files of /proc refuse
	fi
	# A write clears setuid and setgid. Only the owner may set them, or the time.
	case ${mode:-$old_mode} in [1-7]???) chmod "${mode:-$old_mode}" "$old" 2>/dev/null ;; esac
	[ -z "$stamp" ] || touch $stamp "$when" "$old" 2>/dev/null || :
}

pour() { why=$(dd bs=1048576 of="$old" conv=notrunc <&8 2>&1) || { printf '%s\n' "$why" >&2 && false; }; }

keep() {
	t=
	! is_full . || exit 104
	exit 96
}

cut_to() { dd if=/dev/null of="$2" bs=1 seek="$1" 2>/dev/null; }
