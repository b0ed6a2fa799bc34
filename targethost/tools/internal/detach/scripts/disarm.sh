# Disarms the guard $id. A sign-in from before the command's end proves nothing, so in that case it only
# waits for the end.
find_job
ln -s none "$job/command" 2>/dev/null
command_pid=$(readlink "$job/command")
if [ "${command_pid:-none}" != none ] && command_runs 2>/dev/null; then
  echo waiting
  while command_runs 2>/dev/null; do sleep 1; done
  exit "$too_early"
fi

ln -s disarmed "$job/verdict"
case $(readlink "$job/verdict") in
  disarmed) ;;
  fired) exit "$too_late" ;;
  *) exit 1 ;;
esac

# Nothing of ours is to be running when the call returns.
for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do
  supervised 2>/dev/null || break
  sleep 0.2 || sleep 1
done
exit 0
