# removable ENTRY... ends the script if rm -rf would take only a part of these entries of one
# folder. It says which folder is in the way.
removable() {
	[ ! -O / ] || return 0
	closed=${1%/*}/
	[ ! -w "$closed" ] || closed=$(find "$@" -type d -exec sh -c 'for one; do
		[ -r "$one" ] && [ -w "$one/." ] || [ -z "$(ls -A "$one" 2>&1)" ] || { printf "%s\\n" "$one"; exit 1; }
		done' sh {} + 2>/dev/null | head -n 1)
	[ -n "$closed" ] || { may_unlink "${1%/*}/" "$@"; return; }
	named=$within${closed#./}
	say "${named:-$PWD}"
	may_write "$closed/."
	exit 99
}

# unremoved ENTRY... ends the script, with the reason why entries of one folder are still there.
unremoved() {
	failure=$?
	may_write "${1%/*}/"
	may_unlink "${1%/*}/" "$@"
	for entry; do
		[ -d "$entry" ] && [ ! -L "$entry" ] || continue
		if [ -z "$all" ]; then
			[ -r "$entry" ] && [ -z "$(ls -A "$entry" | head -n 1)" ] || exit 102
		else
			find "$entry" -type d -exec sh -c 'for one; do [ -w "$one/." ] || exit; done' sh {} + 2>/dev/null || exit 99
		fi
	done
	exit $failure
}
