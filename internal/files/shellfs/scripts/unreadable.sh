# After a program has failed, these find out why by tests of their own, since programs
# word their complaints differently. Each ends the script with the status of a cause, or
# returns if it finds none.

# reach PATH finds out why PATH leads to nothing.
reach() {
	there=$1 gone= links=0
	until [ -e "$there" ]; do
		if [ -L "$there" ]; then
			[ $((links += 1)) -le 40 ] || fail 'Too many levels of symbolic links'
			link=$(readlink "$there" && echo .) || exit
			case $link in /*) there= ;; *) there=${there%/*}/ ;; esac
			there=$there${link%?.} gone=
		else
			case $there in */*) ;; *) exit 99 ;; esac
			gone=$there there=${there%/*}
			there=${there:-/}
		fi
	done
	[ "$there" != "$1" ] || return 0
	[ -n "$gone" ] || exit 99 # the system refuses to follow the link
	[ -d "$there" ] || exit 93
	[ -e "$there/." ] || exit 99
	# What its folder still lists is out of order, as on a dead mount, and not absent.
	(set +f && set -- "$gone"* && [ "$1" = "$gone" ]) || exit 98
}

# unreadable ends the script, with the reason why $p cannot be read.
unreadable() {
	failure=$?
	reach "$p"
	[ ! -f "$p" ] || (exec <"$p") 2>/dev/null || exit 99
	exit $failure
}
