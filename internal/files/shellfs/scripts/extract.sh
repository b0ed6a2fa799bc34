# Takes a tar stream of $length bytes into a private folder, and only then moves its
# entries to the folder $p. It replaces none.
follow
work=${PWD%/}/$temp.d
note T "$work"
trap 'cd / && { rm -rf "$work" 2>/dev/null || { chmod -R u+rwX "$work"; rm -rf "$work"; }; }' EXIT
trap 'exit 1' HUP INT PIPE TERM
mkdir -m 700 "./$temp.d" || unwritable .
enter "$temp.d"
[ -O . ] && cat >"$temp" || unfilled .
[ "$(facts %s %z "$temp")" = "$length" ] || exit 97
# Unless it is told, tar keeps owners and groups only for root. That of BusyBox always tries.
owners=--same-owner
tar $owners --version >/dev/null 2>&1 || owners=
tar $owners -xpf "$temp" && rm -f "$temp" || (
	failure=$?
	[ $failure -le 128 ] && [ ! -O / ] && mkdir "$temp.own" && cd "$temp.own" && tar -xpf "../$temp" && exit 108
	exit $failure
) || unfilled .

set --
for entry in ./* ./.[!.]* ./..?*; do
	[ -e "$entry" ] || [ -L "$entry" ] || continue
	[ ! -e "../$entry" ] && [ ! -L "../$entry" ] || exit 95
	set -- "$@" "$entry"
done
mv -f "$@" .. || unwritable ..
