# What unreadable.sh is to a read, these are to a change.

# unwritable FOLDER ENTRY... ends the script, with the reason why FOLDER cannot be changed
# or give up its entries.
unwritable() {
	failure=$?
	reach "$1/."
	may_write "$1"
	has_room "$1" || exit 100
	parent=$1
	shift
	may_unlink "$parent" "$@"
	exit $failure
}

# unfilled FOLDER ends the script, with the reason why a file in FOLDER could not be filled.
unfilled() {
	failure=$?
	[ $failure -gt 128 ] || ! is_full "$1" || exit 100
	exit $failure
}

may_write() {
	[ ! -w "$1" ] || return 0
	! disk "$1" || ! grep -qs " $mount [^ ]* ro[, ]" /proc/self/mounts || exit 101
	exit 99
}

# may_unlink FOLDER ENTRY... knows of sticky folders, and of files that not even root may change.
may_unlink() {
	parent=$1
	shift
	for entry; do
		if [ -L "$entry" ] || [ ! -e "$entry" ]; then
			:
		elif [ -O / ]; then
			may_write "$entry"
		else
			[ ! -k "$parent" ] || [ -O "$parent" ] || [ -O "$entry" ] || exit 99
		fi
	done
}

# disk PATH sets $blocks, $free and $mount for its file system. /proc has no blocks.
disk() {
	set -- $(df -Pk "$1" 2>/dev/null | tail -n 1)
	blocks=$2 free=$4 mount=$6
	[ -n "$mount" ]
}

# has_room FOLDER is false if its file system is out of blocks or of inodes.
has_room() {
	disk "$1" && [ "$blocks" != 0 ] || return 0
	[ "$free" != 0 ] || return
	case $(stat -f -c '%c %d' "$1" 2>/dev/null) in [1-9]*' 0') return 1 ;; esac
}

# is_full FOLDER is true if a file of ours does not fit there, as when a quota is used up.
is_full() (
	has_room "$1" || exit 0
	probe=$1/$temp.$$
	trap 'rm -f "$probe"' EXIT
	set -C
	command exec 9>"$probe" && head -c 1 /dev/urandom >/dev/null && ! head -c 262144 /dev/urandom >&9
) 2>/dev/null
