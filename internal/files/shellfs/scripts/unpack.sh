# Takes a tar stream of the folder "tree" and then the file "whole" into a
# private folder, and only then moves the tree to $p.
#   modeless  not empty if the umask is to decide the modes
command -v tar >/dev/null || exit 1
[ -d "$p" ] || [ ! -e "$p" ] || exit 93
[ ! -d "$p" ] || p=$p/
follow
top=$p work=${PWD%/}/$temp.d
note T "$work"
trap 'cd / && rm -rf "$work"' EXIT
trap 'exit 1' HUP INT PIPE TERM
mkdir -m 700 "./$temp.d" || unwritable .
enter "$temp.d"
[ -O . ] && tar -xopf - || unfilled .
[ -f whole ] || exit 97
if [ -n "$modeless" ]; then
	find tree -type d -exec chmod "$(printf %o $((0777 & ~0$(umask))))" {} + || exit
	find tree -type f -exec chmod "$(printf %o $((0666 & ~0$(umask))))" {} + || exit
fi
former_upload "../$top"

# To keep a file's inode takes store some twenty programs, which is too slow for many.
replaced() { find tree -type f -exec sh -c 'for f; do [ ! -e "$0/${f#tree/}" ] || echo; done' "../$top" {} +; }
few=
[ ! -d "../$top" ] || [ $(($(replaced | wc -l))) -gt 64 ] || few=1

# merge FROM TO moves what the folder FROM holds into the folder TO. That is $real
# without links, and $to by a name that its users cannot redirect, if there is one.
merge() (
	cd "$1" || exit
	real=$(p=$2/ && follow && printf %s "${PWD%/}/") || exit
	to=$real near=
	if [ -O / ] && [ -d /proc/self/fd ]; then
		exec 6<"$real"
		to=/proc/self/fd/6/
		[ "$(cd -P $to && printf %s "${PWD%/}/")" = "$real" ] || exit 95
	fi
	# Between file systems, mv would copy in the open.
	[ -w "$to" ] && [ "$(facts %d %d .)" = "$(facts %d %d "$to")" ] && near=1
	[ -z "$near" ] || each is_new move_all
	[ -n "$few" ] || each is_file replace_all
	each true place_all
)

# each TEST ACTION calls ACTION with batches of the entries that pass TEST.
each() {
	test=$1 action=$2
	set --
	for f in ./* ./.[!.]* ./..?*; do
		{ [ -e "$f" ] || [ -L "$f" ]; } && $test || continue
		set -- "$@" "$f"
		[ $# -lt 200 ] || { $action "$@"; set --; }
	done
	[ $# = 0 ] || $action "$@"
}
is_new() { [ ! -e "$to$f" ] && [ ! -L "$to$f" ]; }
is_file() { [ -n "$near" ] && [ -f "$f" ] && [ ! -L "$f" ] && [ -w "$to$f" ]; }
move_all() { mv -f "$@" "$to" || exit; }

# replace_all renames files onto old ones that differ from them in nothing that
# store would keep. It leaves any others to place_all.
replace_all() {
	new=$(traits "$@") && [ "$new" = "$(cd "$to" && traits "$@")" ] || return 0
	listing=$(ls -ldn "$@") && ! has_lists "$listing" "$@" || return 0
	(cd "$to" && listing=$(ls -ldn "$@") && ! has_lists "$listing" "$@") || return 0
	flush "$@" || exit
	mv -f "$@" "$to" 2>/dev/null || :
}
traits() { facts '%f %u %g %h %d' '%p %u %g %l %d' "$@"; }

place_all() {
	for f; do
		if [ -L "$f" ]; then
			[ -L "$to$f" ] || [ ! -d "$to$f" ] || exit 91
			mv -f "$f" "$to" || exit
		elif [ -d "$f" ]; then
			[ -e "$to$f" ] || mkdir -m "$(facts %a %Lp "$f")" "$to$f" || exit
			merge "$f" "$real$f" || exit
		else
			(
				fresh=$(facts %a %Lp "$f") || exit
				p=$real$f stamp=-r when=$PWD/$f
				store take_input
			) <"$f" || exit
		fi
	done
}
take_input() { cat >&3; }

if [ -d "../$top" ]; then merge tree "${work%/*}/$top"; else rename tree "../$top"; fi
