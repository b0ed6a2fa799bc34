# Prints what a newcomer to this server would look up first. Whatever cannot be found out is left out.
exec 2>/dev/null
export LC_ALL=C
PATH=$PATH:/usr/sbin:/sbin

first_of() {
  for program; do
    if command -v "$program" >/dev/null; then echo "$program"; return; fi
  done
  echo none
}

# size KIBIBYTES
size() {
  mib=$(($1 / 1024))
  if [ $mib -ge 1024 ]; then echo "$((mib / 1024)).$((mib % 1024 * 10 / 1024))G"; else echo "${mib}M"; fi
}

name=$(sed -n 's/^PRETTY_NAME=//p' /etc/os-release | tr -d "\"'")
if [ -d /run/systemd/system ]; then init=systemd
elif [ -d /run/openrc ]; then init=OpenRC
else init=$(cat /proc/1/comm)
fi
packages=$(first_of apt dnf yum zypper apk pacman opkg pkg brew)
printf '%s\n' "${name:+$name, }$(uname -srm); packages: $packages; init: ${init:-unknown}"

room=
set -- $(df -Pk . | sed -n 's/.* \([0-9][0-9]*\)  *[0-9][0-9]*  *\([0-9][0-9]*\)  *[0-9]*%.*/\1 \2/p')
[ $# -ne 2 ] || room="disk $(size "$2") free of $(size "$1")"
set -- $(sed -n -E 's/^Mem(Total|Available): *([0-9]+).*/\2/p' /proc/meminfo)
[ $# -ne 2 ] || room="${room:+$room; }memory $(size "$2") free of $(size "$1")"
cpus=$(nproc) && room="${room:+$room; }$cpus CPUs"
[ -z "$room" ] || echo "$room"

printf '%s\n' "account $(id -un) (groups $(id -Gn)); workdir $PWD"
