# Writes one file. It waits for a line that sets the variables of store, so it
# can be started before they are known. A lost link looks like the end of the
# input, so the content is followed by its own length and $temp.
receive() {
	if [ -n "$lanes" ]; then
		if can_take_blocks; then say "$(identity "$staged") $full"; else say ''; fi
	fi
	take_blocks || return
	set -- $(tail -c 64 "$staged" | tr -cd '.A-Za-z0-9 -')
	[ "$2" = "$temp" ] || return 97
	cut_to "$1" "$staged"
}

set -f
say ready
IFS= read -r variables || exit 0
eval "$variables"
store receive
