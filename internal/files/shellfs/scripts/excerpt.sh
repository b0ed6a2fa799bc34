# Describes $p. For a regular file it then prints where the window starts, as an
# offset and a line's number or 0, and the bytes: $before before there, and $length on.
#   line    where the window starts, from the end if negative; or 0, and
#   offset  says where
found=$(facts '%f %s %Y ./-/' '%Xp %z %m ./-/' -L "$p") || unreadable
printf '%s/\n' "$found"
[ -f "$p" ] || exit 0
[ -r "$p" ] || exit 99
set -- $found
size=$2

# last_lines sets $offset to where the last $1 lines of the first $size bytes start,
# so that a log which grows meanwhile does not shift it.
last_lines() {
	span=1048576
	while
		from=$((size > span ? size - span : 0))
		taken=$(tail -c +$((from + 1)) "$p" 2>/dev/null | head -c $((size - from)) | tail -n "$1" | wc -c) || exit
		[ $from -gt 0 ] && [ $((taken)) -eq $span ]
	do span=$((span * 16)); done
	offset=$((size - taken))
}

if [ "$line" -gt 1 ]; then
	offset=$(head -n $((line - 1)) "$p" | wc -c) || exit
elif [ "$line" -lt 0 ]; then
	# The files of /proc and /sys misstate their sizes.
	[ "$size" -gt 65536 ] || size=$(($(head -c 16777216 "$p" | wc -c)))
	last_lines $((-line))
	line=0
	if [ $offset -gt 0 ] && [ $offset -le 268435456 ]; then line=$(($(head -c $offset "$p" | wc -l) + 1)); fi
elif [ "$line" = 1 ]; then
	offset=0
fi
[ $((offset)) -gt 0 ] || [ "$line" -gt 0 ] || line=1
echo $((offset)) "$line"
before=$((offset < before ? offset : before))
[ $((before + length)) = 0 ] || part $((offset - before)) $((before + length))
