# A job is a folder in the store of the account that it runs as:
#
#   pid             its supervisor, which leads its session and holds this file open as descriptor 8
#   running         renamed, once, to end.STATUS, end.stop or end.timeout; that works on a full disk too
#   stop            asks the supervisor to end it
#   full            some output could not be written
#   stdout.N        a segment of a stream, which starts at the offset N - $origin
#
# The caller sets $id, $origin and the limits.

# Under sudo, $HOME can be another account's, and a service's account may have none.
home_store=$HOME/.local/state/hostlink/jobs
spare_store=/var/tmp/hostlink-jobs-$(id -u)

owned() { [ -d "$1" ] && [ -O "$1" ] && [ ! -L "$1" ]; }

# each_store COMMAND runs it with $store set to each store that is this account's alone.
each_store() {
  if [ -O "$HOME" ] && owned "$home_store"; then store=$home_store; "$1"; fi
  if owned "$spare_store"; then store=$spare_store; "$1"; fi
}

# find_job sets $job to the folder of $id, or exits with $not_found.
find_job() {
  choose() { [ ! -d "$store/$id" ] || job=$store/$id; }
  job=
  each_store choose
  [ "$job" ] || exit "$not_found"
}

newest_first() { ls -t "$store" | grep -x 'job-[a-z2-7]*'; }

# A process that has taken the supervisor's id does not hold its file.
supervised() {
  read -r pid <"$job/pid" || return
  if [ -e /proc/self/fd ]; then [ "/proc/$pid/fd/8" -ef "$job/pid" ]; else kill -0 "$pid"; fi
}

# look sets $alive, and $state to running, lost, stop, timeout or the exit status.
look() {
  alive=
  if supervised; then alive=1 state=running; else state=lost; fi
  for file in "$job"/end.*; do
    if [ -e "$file" ]; then state=${file##*.}; fi
  done
}
