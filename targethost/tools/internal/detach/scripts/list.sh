# Prints a line for each job, newest first: its id and its state.
exec 2>/dev/null

list() {
  for id in $(newest_first); do
    job=$store/$id
    look
    echo "$id $state"
  done
}

each_store list
