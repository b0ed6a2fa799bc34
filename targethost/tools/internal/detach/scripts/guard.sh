# A guard is a job that runs $revert after another command has ended, unless it is disarmed in time.
# Two symbolic links in its folder settle every race, since only the first to make one succeeds:
#
#   command         the process that it waits for, or none if that may no longer start
#   verdict         disarmed or fired
#
# The caller sets $revert, $exports and the seconds $to_start, $to_run and $to_confirm.

disarmed() { [ "$(readlink "$job/verdict")" = disarmed ]; }
stand_down() { echo "The revert has not run: $1."; exit 0; }

# tick NAME waits a second, and fails once the seconds in that variable are used up.
tick() {
  ! disarmed || stand_down 'it was disarmed'
  [ $(($1 -= 1)) -ge 0 ] && { sleep 1 || :; }
}

find_job
until [ -L "$job/command" ]; do tick to_start || break; done
ln -s none "$job/command" 2>/dev/null
command_pid=$(readlink "$job/command")
[ "${command_pid:-none}" != none ] || stand_down 'the command never started'

# A runner that is locked out cannot stop a command that hangs, as one does whose output has nowhere to go.
while command_runs; do
  tick to_run && continue
  kill -TERM "${command_group:-$command_pid}"
  sleep 1
  kill -KILL "${command_group:-$command_pid}"
  break
done 2>/dev/null

while tick to_confirm; do :; done
# The command may have left no room for a link, or no folder.
ln -s fired "$job/verdict" 2>/dev/null || ! disarmed || stand_down 'it was disarmed'
echo 'The revert runs now.'
eval "$exports$revert"
