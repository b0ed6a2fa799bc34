# Starts $line as the job $id, and prints its folder.
# The input is $exports_size bytes of exports, and then the line's own input.

sweep() {
  ended=0
  for old in $(newest_first); do
    job=$store/$old
    if supervised 2>/dev/null; then
      live=$((live + 1))
    elif [ $((ended += 1)) -ge "$max_ended" ] || [ "$(find "$job" -prune -mtime +$((max_days - 1)))" ]; then
      rm -rf "$job"
    fi
  done
}

line_umask=$(umask)
umask 077
live=0
each_store sweep
[ $live -lt "$max_running" ] || exit "$too_many"

if [ -O "$HOME" ] && mkdir -p "$home_store" 2>/dev/null && owned "$home_store"; then
  job=$home_store/$id
elif { mkdir "$spare_store" || :; } 2>/dev/null && owned "$spare_store"; then
  job=$spare_store/$id
else
  echo "neither $home_store nor $spare_store is a folder of this account's" >&2
  exit 1
fi
mkdir "$job" || exit 1
give_up() { rm -rf "$job"; exit 1; }

# The supervisor opens these two and removes them, so no value of the environment stays on disk.
{
  cat >"$job/input" &&
    { head -c "$exports_size" "$job/input" && printf '%s' "$line"; } >"$job/line" &&
    tail -c +$((exports_size + 1)) "$job/input" >"$job/stdin" &&
    rm "$job/input" && touch "$job/running"
} || give_up

# The supervisor reads its script from a pipe, so it is in no argument list. The second setsid finds itself
# a leader, and so forks and returns; & would make the line ignore INT and QUIT, except under job control.
ready=$(
  export _hl_job="$job" _hl_umask="$line_umask"
  if command -v setsid >/dev/null; then
    printf '%s\n' "$supervisor" | setsid setsid sh -s hostlink
  else
    printf '%s\n' "$supervisor" | { set -m; sh -s hostlink <&0 & }
  fi
)
[ "$ready" = ready ] || give_up
echo "$job"
