# members SESSION [GROUP] lists the live processes of a session, less those of one process group.
members() {
  grep -lsE "\) [^Z] [0-9]+ [0-9]+ $1 [^)]*\$" /proc/[0-9]*/stat | while read -r file; do
    grep -qsE "\) . [0-9]+ ${2:-none} [^)]*\$" "$file" || { file=${file%/stat}; echo "${file#/proc/}"; }
  done
}
