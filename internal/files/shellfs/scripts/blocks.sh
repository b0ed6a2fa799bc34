# The lanes of a far copy. Each line of input asks for one block of the file on
# descriptor 3, or for all the rest, after a gap of so many blocks.

# block ARGUMENT... moves one whole block with dd.
block() {
	{ report=$(dd bs=$size count=1 "$@" 2>&1 >&4); } 4>&1
	case $report in *'1+0 records out'*) return 0 ;; esac
	printf '%s\n' "$report" >&2
	return 97
}

# rest ARGUMENT... is dd that prints only its failures.
rest() {
	{ report=$(dd bs=$size "$@" 2>&1 >&4); } 4>&1 && return
	failure=$?
	printf '%s\n' "$report" >&2
	return $failure
}

# Without fullblock, dd takes a short read of the pipe for a block.
can_take_blocks() { dd iflag=fullblock count=1 </dev/null 2>/dev/null; }

# take_all is cat. A $large file that replaces another is flushed in the end, and with
# nocache dd sends each block on its way to the disk as it comes.
take_all() {
	set -- bs=4194304 iflag=fullblock oflag=nocache
	if [ -n "$large" ] && [ -f "$p" ] && dd "$@" count=0 </dev/null 2>/dev/null; then rest "$@"; else cat; fi
}

take_blocks() {
	while read -r what gap; do
		case $what in
		block) block seek="$gap" conv=notrunc iflag=fullblock >&3 || return ;;
		rest) rest seek="$gap" conv=notrunc >&3; return ;;
		all) take_all >&3; return ;;
		*) return 97 ;;
		esac
	done
}

# give_blocks first says which file $p is, so that all lanes read the same.
give_blocks() {
	regular
	which=$(identity "$p") && command exec 3<"$p" || unreadable
	[ "$which" = "$(identity "$p")" ] || exit 95
	say "$which"
	while read -r what gap; do
		case $what in
		block) block skip="$gap" <&3 || exit 95 ;;
		*) rest skip="$gap" <&3; exit ;;
		esac
	done
}
