# follow enters the folder of the file that $p leads to, making it if need be, and
# leaves in $p that file's name there. With a slash at its end, $p is that folder.
# $made counts the folders that it made on the way down.
# Whoever renames the folders on the way cannot redirect what comes after.
follow() {
	hops=0 planters= made=0
	cd -P . || exit
	turn_to "$p"
	while :; do
		while [ "$ahead" != "${ahead#/}" ]; do ahead=${ahead#/}; done
		p=./${ahead%%/*}
		ahead=${ahead#"${p#./}"}
		if [ -L "$p" ]; then
			read_link
			turn_to "$link$ahead"
		elif [ -n "$ahead" ]; then
			if [ -e "$p" ]; then made=0; else vet; mkdir -p "$p" || unwritable .; made=$((made + 1)); fi
			enter "${p#./}"
		else
			vet
			return
		fi
	done
}

turn_to() {
	ahead=$1
	case $ahead in /*) cd / ;; esac
}

# enter goes into a folder of this one, and as root through no link.
enter() {
	[ -d "./$1" ] || exit 93
	above=${PWD%/}
	cd -P "./$1" 2>/dev/null || exit 99
	case $1 in . | ..) ;; *) [ ! -O / ] || [ "$PWD" = "$above/$1" ] || exit 95 ;; esac
}

# read_link sets $link to the target of $p, if the system would go there.
read_link() {
	[ $((hops += 1)) -le 40 ] || fail 'Too many levels of symbolic links'
	if [ ! -e "$p" ]; then
		(reach "$p" && exit 1)
		cause=$?
		[ $cause = 98 ] || exit $cause
		# The system follows no stranger's link in a folder such as /tmp.
		[ ! -k . ] || case $(facts %u %u "$p") in "$(id -u)" | "$(facts %u %u .)") ;; *) exit 99 ;; esac
	fi
	if [ -O / ]; then
		owner=$(facts %u %u "$p") || exit
		case $owner in 0 | "$SUDO_UID") ;; *) planters="$planters $owner" ;; esac
	fi
	link=$(readlink "$p" && echo .) || exit
	link=${link%?.}
}

# vet lets another user's link lead root only into a folder of that user.
vet() {
	for owner in $planters; do
		[ "$owner" = "$(facts %u %u .)" ] || exit 94
	done
}
