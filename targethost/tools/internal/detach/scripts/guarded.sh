# command_runs succeeds while the process $command_pid lives, and sets $command_group where /proc tells it.
command_runs() {
  command_group=
  read -r stat <"/proc/$command_pid/stat" || { kill -0 "$command_pid"; return; }
  set -- ${stat##*) }
  command_group=-$3
  [ "$1" != Z ]
}
