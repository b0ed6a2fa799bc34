# lock keeps other writers from $p until the script ends; a new file's folder stands for
# it. Some programs hold a lock for life, so after ten seconds the check for changes must do.
lock() {
	command -v flock >/dev/null || return 0
	tries=0
	while [ $((tries += 1)) -le 200 ]; do
		if [ -f "$p" ]; then held=$p; else held=.; fi
		{ command exec 7<"$held"; } 2>/dev/null || return 0
		if why=$(flock -n 7 2>&1); then
			# The writer before may have made the file, or put another in its place.
			if [ -f "$p" ]; then held=$p; else held=.; fi
			[ -e /proc/self/fd/7 ] && [ ! "$held" -ef /proc/self/fd/7 ] || return 0
		else
			[ -z "$why" ] || return 0 # this file system has no locks
			sleep 0.05 2>/dev/null || { sleep 1; tries=$((tries + 19)); }
		fi
	done
}

# unchanged comes last before the old file is touched.
unchanged() {
	case $sum in '') return 0 ;; none) [ ! -e "$p" ]; return ;; esac
	find_digest || fail 'the server has no program for SHA-256, which the check for changes needs'
	has_sum "$sum"
}
has_sum() { [ -f "$p" ] && found=$($digest <"$p") && [ "${found%% *}" = "$1" ]; }

# expect SUM PATH ends the script unless that is a regular file with that sum. An empty sum allows anything.
expect() {
	sum=$1 p=$2
	[ -z "$sum" ] || { [ ! -L "$p" ] && unchanged; } || exit 95
}
