# Writes one file, with the variables of store and these:
#   lanes    not empty if other scripts send blocks too
#   large    not empty for content of many MiB
#   offered  the content's SHA-256, if a file that has it is to stay as it is;
#   length   then its length,
#   base     and the file's name if $p is a folder
# A lost link looks like the end of the input, so the content is followed by its
# own length and $temp.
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
if [ -n "$offered" ]; then
	[ ! -d "$p" ] || p=$p/$base
	if [ -f "$p" ] && [ "$(facts %s %z -L "$p")" = "$length" ] && find_digest && has_sum "$offered" 2>/dev/null; then
		cat >/dev/null
		say unchanged
		exit
	fi
fi
store receive former_file || exit
# Whoever closes a replaced file last waits while its blocks are freed.
if [ -n "$large" ] && [ -f /proc/self/fd/7 ] && [ ! "$p" -ef /proc/self/fd/7 ]; then
	exec 3>&- 5>&- 8<&-
	sleep 0.01 </dev/null >/dev/null 2>&1 &
	exec 7<&-
fi
