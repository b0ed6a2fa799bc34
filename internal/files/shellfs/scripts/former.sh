# These tell what a change is about to destroy, in records that former.go reads. What
# cannot be read is left out, and is no failure.
#   most, most_archived  the bounds of a file's content and of an archive
#   end                  what ends a record that may hold a NUL

# former describes $p. With the argument M, it is the source of a move, and with L what a removal has left.
former() {
	printf %s "${1:-O}"
	if [ ! -e "$p" ] && [ ! -L "$p" ]; then
		echo "absent ${made:-0}"
	elif described=$(facts '%f %u:%g %s' '%Xp %u:%g %z' "$p"); then
		echo "$described"
		bytes=${described##* }
		if [ -L "$p" ]; then
			readlink "$p"
		elif [ -f "$p" ]; then
			# The files of /proc state no size, and are not read.
			[ "$bytes" = 0 ] || [ "$bytes" -gt "$most" ] || { is_input "$p" && head -c "$bytes"; } <"$p"
		elif [ -d "$p" ] && [ "$1" != M ]; then
			(cd -P "$p" && find . ! -type d) | head -c "$most"
		fi
	fi 2>/dev/null </dev/null
	printf '%s\000' "$end"
}

# former_file is former for a write, which has entered the file's folder.
former_file() {
	note P "${PWD%/}/${p#./}"
	former
}

# former_entry is former for an entry that will be gone.
former_entry() {
	former
	[ ! -e "$p" ] && [ ! -L "$p" ] || (cd -P "${p%/*}/" && former_entries "./${p##*/}") 2>/dev/null
}

# former_entries NAME... archives entries of this folder, unless they are too many or too large,
# or one has an access list.
former_entries() { archive archive_whole "$@"; }
archive_whole() {
	find "$@" -exec ls -ldn {} + | head -n 2049 | {
		count=0 total=0
		while read -r rights _ _ _ bytes _; do
			case $rights in *+) exit 1 ;; -*) total=$((total + bytes)) ;; esac
			[ $((count += 1)) -le 2048 ] && [ $total -le "$most_archived" ] || exit
		done
	} && tar -cf - "$@"
}

# former_upload archives what the folder $1 has under the names in the folder "tree".
former_upload() {
	if [ -d "$1" ]; then
		(cd tree && find .) | (cd -P "$1" && archive archive_listed)
	else
		(p=$1 && former)
	fi
}
archive_listed() {
	while IFS= read -r name; do
		[ ! -e "$name" ] && [ ! -L "$name" ] || set -- "$@" "$name"
		[ $# -le 1024 ] || return
	done
	tar --no-recursion -cf - "$@"
}

# archive COMMAND... sends what a command prints, and after it a full stop if that is all.
archive() {
	note P "$PWD"
	printf A
	{ { "$@" && printf .; } | head -c "$most_archived"; } 2>/dev/null
	printf '%s\000' "$end"
}
