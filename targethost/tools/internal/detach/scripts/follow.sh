# Prints the output of the job $id from the offsets $stdout_next and $stderr_next on, in frames:
#
#   stdout OFFSET SIZE    and then that many bytes; stderr likewise
#   state STATE FLAG...   after each round; the flags are full, child and survivors
#
# With $mode once there is one round. With wait and stop they go on until the job has ended.
exec 2>/dev/null

# send STREAM OFFSET leaves the offset to go on from in $next. A segment is opened before it is
# measured, since the supervisor may remove it at any time.
send() {
  next=$2
  for file in "$job/$1".*; do
    [ -e "$file" ] || continue
    {
      size=$(wc -c <"$file") || continue
      start=$((${file##*.} - origin))
      end=$((start + size))
      [ $end -gt $next ] || continue
      [ $start -le $next ] || next=$start
      echo "$1 $next $((end - next))"
      tail -c +$((next - start + 1)) | head -c $((end - next))
      next=$end
    } <"$file"
  done
}

report() {
  send stdout "$stdout_next"; stdout_next=$next
  send stderr "$stderr_next"; stderr_next=$next
  [ ! -e "$job/full" ] || set -- "$@" full
  echo "state $*" || exit
}

# Once the line has ended, its last output gets a second to arrive, and a stop gets five to take effect.
settle() {
  for _ in $1; do
    [ "$alive" ] || break
    sleep 0.2 || sleep 1
    look
  done
}

find_job
look
stopping=
if [ "$mode" = stop ] && [ "$alive" ]; then touch "$job/stop" && stopping=1 || exit 1; fi
while [ "$state" = running ] && [ ! -e "$job/stop" ]; do
  report running
  [ "$mode" = wait ] || exit 0
  sleep 0.5 || sleep 1
  look
done
second='1 2 3 4 5'
if [ -e "$job/stop" ]; then settle "$second $second $second $second $second"; else settle "$second"; fi

if [ "$stopping" ] && [ "$(members "$pid")" ] && sleep 1 && [ "$(members "$pid")" ]; then
  report "$state" survivors
elif [ "$alive" ]; then
  report "$state" child
else
  report "$state"
fi
