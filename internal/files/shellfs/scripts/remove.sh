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
