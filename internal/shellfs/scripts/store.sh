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
	follow
	regular
	stage
	pin
	$1 || exit
	[ -z "$sum" ] || unchanged || exit 95
	[ -z "$stamp" ] || touch $stamp "$when" "$staged" || exit
	if [ ! -e "$p" ] && [ -z "$apart" ]; then
		[ -z "${mode:-$fresh}" ] || chmod "${mode:-$fresh}" "$staged" || exit
		mv -f "$t" "$p" || exit
		t=
	elif [ -z "$apart$append" ] && swap 2>/dev/null; then
		t=
	else
		copy_in
	fi
}

# follow replaces a link in $p by what it leads to, if the system would go there.
follow() {
	while [ -L "$p" ]; do
		if [ ! -e "$p" ]; then
			why=$(facts %s %z -L "$p" 2>&1)
			case $why in *'No such file or directory') ;; *) fail "$why" ;; esac
		fi
		link=$(readlink "$p" && echo .) || exit
		link=${link%?.}
		case $link in /*) p=$link ;; *) p=${p%/*}/$link ;; esac
	done
}

fail() {
	printf '%s\n' "$1" >&2
	exit 1
}

# stage opens $t beside $p or, if that folder takes no new files, apart from it.
stage() {
	dir=${p%/*}/ apart=
	if [ -e "$p" ]; then
		[ -w "$p" ] || fail 'Permission denied'
		umask 077
	else
		[ -d "$dir" ] || make_folder "$dir"
		[ -z "$mode$fresh" ] || umask 077
	fi
	set -C
	t=$dir$temp
	if ! { command exec 3>"$t"; } 2>/dev/null; then
		why=$({ true >"$t"; } 2>&1)
		case $why in *space* | *quota*) fail "$why" ;; esac
		[ -e "$p" ] || fail "$why"
		t=${TMPDIR:-/tmp}/$temp apart=1
		exec 3>"$t"
	fi
	set +C
}

make_folder() {
	[ ! -e "${1%/}" ] || exit 93
	mkdir -p "$1" || exit
}

unchanged() {
	for digest in sha256sum 'shasum -a 256' sha256 'openssl dgst -sha256 -r' ''; do
		[ -n "$digest" ] || fail 'the server has no program for SHA-256, which the check for changes needs'
		! command -v ${digest%% *} >/dev/null || break
	done
	[ -f "$p" ] && [ "$($digest <"$p" | cut -c1-64)" = "$sum" ]
}

# swap renames $t onto $p, unless that would lose hard links, an access list, a
# security label or the owner. A mount point refuses the rename.
swap() {
	set -- $(facts '%h %u:%g %a' '%l %u:%g %Mp%Lp' "$p")
	[ "$1" = 1 ] || return
	listing=$(ls -ldnL "$p" "$staged") || return
	! has_lists "$listing" || return
	case $listing in ??????????.*) chcon --reference="$p" "$staged" || return ;; esac
	chown "$2" "$staged" && chmod "${mode:-$3}" "$staged" && mv -f "$t" "$p"
}

# has_lists reports whether the output of ls -l marks an access list.
has_lists() {
	case "$newline$1" in *"$newline"??????????[+@]*) return 0 ;; esac
	return 1
}
newline=$(printf '\n.')
newline=${newline%.}

# copy_in writes $t into the old file, and goes on if the link is lost meanwhile.
copy_in() {
	trap '' HUP INT PIPE TERM
	regular
	set -- $(facts '%s %a' '%z %Mp%Lp' "$p")
	[ -z "$mode" ] || [ $((0$2)) = $((0$mode)) ] || chmod "$mode" "$p" || exit
	if [ -n "$append" ]; then
		exec 5>>"$p"
		cat "$staged" >&5 || { cut_to "$1" "$p" && exit 1 || keep; }
	else
		exec 5>"$p"
		cat "$staged" >&5 || keep
	fi
	[ -z "$stamp" ] || touch $stamp "$when" "$p" 2>/dev/null || :
}

keep() {
	case $t in /*) say "$t" ;; *) say "$PWD/${t#./}" ;; esac
	t=
	exit 96
}

cut_to() { dd if=/dev/null of="$2" bs=1 seek="$1" 2>/dev/null; }
