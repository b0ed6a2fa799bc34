# Runs a job to its end. Only this script signals the job, from inside its session, whose id cannot
# pass to another process while it lives. The caller sets the limits, and exports $_hl_job and $_hl_umask.

# dd passes on each read at once, where head would hold it in a buffer. That of uutils does so only
# into a pipe.
keep() {
  start=$origin size=0 older=
  while dd bs=65536 count=32 | cat >>"$job/$1.$start"; do
    before=$size
    size=$(($(wc -c <"$job/$1.$start")))
    [ "$size" -gt "$before" ] || return 0
    if [ "$size" -ge "$segment_size" ]; then
      [ -z "$older" ] || rm -f "$job/$1.$older"
      older=$start start=$((start + size)) size=0
    fi
  done
  touch "$job/full"
  cat >/dev/null # the job must not die of a closed pipe
}

end_all() {
  touch "$job/stop"
  mv "$job/running" "$job/end.$1"
  kill -TERM $(members $$ $$) 0
  sleep 1
  kill -KILL $(members $$ $$) 0
}

watch() {
  while kill -0 $$; do
    [ ! -e "$job/stop" ] || end_all stop
    [ $((seconds_left -= 1)) -ge 0 ] || [ ! -e "$job/running" ] || end_all timeout
    sleep 1
  done
}

run_line() {
  (
    trap - $signals
    umask "$line_umask"
    exec 2>&7 7>&- 3>&- 8>&- <&5 5<&-
    if command -v bash >/dev/null; then set -- bash --norc; else set -- sh; fi
    exec "$@" -c 'eval "$(cat <&4)" 4<&-' "$1"
  )
  mv "$job/running" "$job/end.$?"
}

main() {
  job=$_hl_job line_umask=$_hl_umask signals='HUP INT QUIT TERM PIPE USR1 USR2'
  unset _hl_job _hl_umask
  kill -0 -$$ 2>/dev/null || { echo 'the server has neither setsid nor job control' >&2; exit 1; }
  exec 8>"$job/pid" 4<"$job/line" 5<"$job/stdin" 3>&- 6>&- 7>&- 9>&-
  echo $$ >&8 && rm "$job/line" "$job/stdin" && echo ready || exit
  exec </dev/null >/dev/null 2>&1
  trap '' $signals
  watch 4<&- 5<&- 8>&- &
  watcher=$!
  { run_line 7>&1 >&3 | keep stderr 3>&-; } 3>&1 | keep stdout
  # A stop must still reach what has ignored its TERM.
  [ ! -e "$job/stop" ] || wait
  kill -KILL $watcher
}

main
