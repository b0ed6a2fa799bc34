# former tells what is at $p, in one record that former.go reads. What cannot be read is
# left out, and is no failure. $most bounds the content.
former() {
	printf O
	if [ -L "$p" ]; then
		:
	elif [ -d "$p" ]; then
		echo folder
		(cd -P "$p" && find . ! -type d) | head -c "$most"
	elif [ ! -e "$p" ]; then
		echo absent
	elif [ -f "$p" ] && bytes=$(facts %s %z "$p"); then
		echo "$bytes"
		# A NUL would end the record. The files of /proc state no size, and are not read.
		[ "$bytes" = 0 ] || [ "$bytes" -gt "$most" ] || head -c "$bytes" "$p" | tr -d '\000'
	fi 2>/dev/null </dev/null
	printf '\000'
}
