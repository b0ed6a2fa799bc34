# Describes its arguments, with the stat that $flag selects. $describe is this script.
# Where one has gone meanwhile, or stat has changed a name that is not UTF-8, as that of
# uutils does, they are split into ever smaller groups.
if [ "$flag" = -c ]; then format='%f %s %Y %n//'; else format='%Xp %z %m %N//'; fi
if found=$(stat "$flag" "$format" "$@" 2>/dev/null); then
	case $found in *�*) ;; *) printf '%s\n' "$found"; exit ;; esac
fi
if [ $# != 1 ]; then
	printf '%s\000' "$@" | xargs -0 -n $((($# + 7) / 8)) sh -c "$describe" sh
elif found=$(stat "$flag" "${format% *}" "$1"); then
	printf '%s %s//\n' "$found" "$1"
else
	entry=$1
	set -- "$entry"*
	[ "$1" != "$entry" ] # no failure if its folder no longer lists it
fi
