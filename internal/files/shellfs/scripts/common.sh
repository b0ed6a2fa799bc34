# What every script starts with. Paths start with / or ./, so none passes for an
# option. status.go gives the exit statuses from 90 up their meaning.
LC_ALL=C TZ=UTC0
export LC_ALL TZ
unset TAR_OPTIONS POSIXLY_CORRECT
command -v stat >/dev/null || exit 90

# facts GNU-FORMAT BSD-FORMAT ARGUMENT... runs whichever stat is here.
flag=-c
[ -e /proc/self/stat ] || stat -c %s / >/dev/null 2>&1 || flag=-f
facts() {
	if [ $flag = -c ]; then format=$1; else format=$2; fi
	shift 2
	stat $flag "$format" "$@"
}

# regular ends the script if $p is there and is no regular file.
regular() {
	[ ! -d "$p" ] || exit 91
	[ -f "$p" ] || [ ! -e "$p" ] || exit 92
}

# folder ends the script unless $p is a folder.
folder() {
	[ ! -d "$p" ] || return 0
	[ ! -e "$p" ] || exit 93
	facts %s %z -L "$p" >/dev/null
	unreadable
}

# part OFFSET LENGTH prints a part of $p. tail may fail just because head has had enough,
# which the caller can tell by the length.
part() {
	[ "$1" != 0 ] || { head -c "$2" "$p" || unreadable; exit; }
	{ ending=$({ { tail -c +$(($1 + 1)) "$p"; echo $? >&5; } | head -c "$2" >&4; } 5>&1); } 4>&1 || exit
	case $ending in 0 | 141) exit 0 ;; esac
	(exit 103) || unreadable
}

# pin sets $staged to a name for the file $t that is open on descriptor 3. Where
# the system allows, it is one that the folder's other users cannot turn into a link.
pin() {
	staged=/proc/self/fd/3
	[ -f $staged ] || staged=$t
}

identity() { facts %d:%i %d:%i -L "$1"; }

# is_input reports whether the input is the file $1 itself. Root may have opened it through
# a link that another user put in its place for a moment.
is_input() {
	[ ! -O / ] || [ ! -e /proc/self/fd/0 ] || [ "$(facts %d:%i %d:%i "$1")" = "$(identity /proc/self/fd/0)" ]
}

# find_digest sets $digest to a command that prints each file's SHA-256 and its name.
find_digest() {
	for digest in "$@" sha256sum 'shasum -a 256' 'sha256 -r' 'openssl dgst -sha256 -r'; do
		! command -v ${digest%% *} >/dev/null || return 0
	done
	return 1
}

# say gives the caller an answer. note KIND PATH tells it what it must know should
# the script be killed; call.go lists the kinds.
say() { printf '=%s\000' "$1"; }
note() { printf '%s%s\000' "$1" "$2"; }

fail() {
	printf '%s\n' "$1" >&2
	exit 1
}
