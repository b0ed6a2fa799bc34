# Takes a tar stream of the folder "tree" and then the file "whole" into a
# private folder, and only then moves the tree to $p.
command -v tar >/dev/null || exit 1
case $p in /*) ;; *) p=$PWD/$p ;; esac
if [ -d "$p" ]; then
	work=$p/$temp
else
	[ ! -e "$p" ] && [ ! -L "$p" ] || exit 93
	[ -d "${p%/*}/" ] || make_folder "${p%/*}/"
	work=${p%/*}/$temp
fi
mkdir -m 700 "$work" || exit
trap 'cd / && rm -rf "$work"' EXIT
trap 'exit 1' HUP INT PIPE TERM
cd "$work" && [ -O . ] && tar -xopf - || exit 1
[ -f whole ] || exit 97

# merge FROM TO moves what the folder FROM holds into the folder TO.
merge() (
	cd "$1" || exit
	to=$2/ near=
	[ -d "$to" ] || make_folder "$to"
	# Between file systems, mv would copy in the open.
	[ -w "$to" ] && [ "$(facts %d %d .)" = "$(facts %d %d "$to")" ] && near=1
	[ -z "$near" ] || each is_new move_all
	each is_file replace_all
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
	[ "$(traits "$@")" = "$(cd "$to" && traits "$@")" ] || return 0
	has_lists "$(ls -ldn "$@" && cd "$to" && ls -ldn "$@")" || mv -f "$@" "$to" 2>/dev/null || :
}
traits() { facts '%f %u %g %h %d' '%p %u %g %l %d' "$@"; }

place_all() {
	for f; do
		if [ -L "$f" ]; then
			[ -L "$to$f" ] || [ ! -d "$to$f" ] || exit 91
			rm -f "$to$f" && mv -f "$f" "$to" || exit
		elif [ -d "$f" ]; then
			[ -e "$to$f" ] || mkdir -m "$(facts %a %Lp "$f")" "$to$f" || exit
			merge "$f" "$to$f" || exit
		else
			(
				p=$to$f fresh=$(facts %a %Lp "$f") stamp=-r when=$f
				store take_staged
			) || exit
		fi
	done
}
take_staged() { cat "$f" >&3; }

if [ -d "$p" ]; then merge tree "$p"; else mv tree "$p"; fi
