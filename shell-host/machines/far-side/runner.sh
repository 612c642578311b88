# Runs one command on another machine, apart from any connection. With no arguments it only defines its functions.
#
# A command is a folder that holds:
#   settings, script   what to run, and how
#   runner             this process: its pid, start time, boot and host
#   out.N              output, in segments of one size. The first and the newest few are kept
#   in.N, order.*      input, signals and stops, each removed once it is carried out
#   hold               a reader's offset and the time, which keep output from being dropped
#   report             the directory and variables that the command left, or what sbatch said
#   exit               one line: code, cause, bytes of output, time, whether output was lost, processes left
# Under Slurm that folder is the submission, and each task has one like it inside.
shopt -s nullglob

KNOWN=
KEPT_SEGMENTS=7
GRACE_S=5
HOLD_S=30

uptime_ms() {
  local up rest
  read -r up rest </proc/uptime
  UP_MS=$((10#${up/./}0))
}

now() { printf -v NOW '%(%s)T' -1; }

# Sets LINE. Fails with 1 at the end of the input, and with 2 if no line begins within $1 seconds.
# A read that times out may lose what it took. So writers begin each line with a space, and only that read is timed.
next_line() {
  read -r -t "$1" -n 1 LINE
  read -t 0 || return 2
  read -r LINE
}

# Sets START, which tells a process from a later one of the same pid. Fails if it has ended.
identify() {
  local stat
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
  set -- ${stat##*) }
  START=${20}
  [[ $1 != Z ]]
}

# Prints the processes of command $1: those that carry its mark, those in the session of runner $2, those in
# KNOWN, and their descendants. Shared servers, and what runs in them, belong to the user.
# Parents come first, since a shell that is signalled after its child may go on to its next line.
family() {
  { grep -lszxF "WAKEFUL_COMMAND_ID=$1" /proc/[0-9]*/environ; cat /proc/[0-9]*/stat; } 2>/dev/null |
    awk -v runner="${2:--1}" -v known="${KNOWN//$'\n'/ }" '
      BEGIN { split(known, pids, " "); for (each in pids) own[pids[each]] = 1 }
      /^\/proc/ { split($0, path, "/"); own[path[3]] = 1; next }
      { pid = $1; is_server = $0 ~ /^[0-9]+ \((tmux: server|screen|SCREEN|zellij|ssh-agent|gpg-agent)\)/; sub(/.*\) /, "") }
      $1 != "Z" { parent[pid] = $2; if (is_server && $4 == pid) shared[pid] = 1; if ($4 == runner && $3 != runner) own[pid] = 1 }
      END {
        for (pid in parent) {
          is_own = depth = 0
          for (p = pid; p in parent && !(p in shared); p = parent[p]) { depth++; if (p in own) is_own = 1 }
          if (is_own && !(p in shared)) { level[depth] = level[depth] pid "\n"; if (depth > deepest) deepest = depth }
        }
        for (depth = 1; depth <= deepest; depth++) printf "%s", level[depth]
      }'
}

# Ends a family with signal $1, and with SIGKILL after the grace period. Sets STOPPED and SURVIVORS.
end_family() {
  local signal=$1 since=$SECONDS pid
  shift
  STOPPED=$(family "$@")
  SURVIVORS=$STOPPED
  [[ $STOPPED ]] || return 0
  kill -s "$signal" $STOPPED 2>/dev/null
  kill -s CONT $STOPPED 2>/dev/null
  while [[ $SURVIVORS ]] && ((SECONDS - since <= GRACE_S + 2)); do
    sleep 0.05
    # One that has lost its parent meanwhile may bear no other sign.
    SURVIVORS=$(for pid in $SURVIVORS; do identify "$pid" && echo "$pid"; done)
    KNOWN=$SURVIVORS
    [[ $SURVIVORS ]] || SURVIVORS=$(family "$@")
    if ((SECONDS - since > GRACE_S)) || [[ -e order.stop.SIGKILL ]]; then
      kill -s KILL $SURVIVORS $(family "$@") 2>/dev/null
    fi
  done
  KNOWN=
}

# Sets TOTAL to the size of all output so far, and needs `segment`.
measure() {
  local file last=-1
  for file in out.*; do ((${file#out.} > last)) && last=${file#out.}; done
  TOTAL=0
  ((last < 0)) || TOTAL=$((last * segment + $(wc -c <"out.$last")))
}

# Whether a reader that was heard from lately still needs bytes before offset $1.
is_held() {
  local offset time
  { read -r offset time <hold; } 2>/dev/null && now && ((offset < $1 && NOW - time < HOLD_S))
}

# Copies its input into the segments. dd, unlike head, passes on each read at once.
log_output() {
  local total=$TOTAL lost=0 room size count index said status
  local pattern='([0-9]+)\+([0-9]+) records in[^+]*\+[^+]*out.([0-9]+) byte[^+]*$'
  trap '' TERM HUP INT QUIT USR1 USR2 XFSZ
  while :; do
    ((index = total / segment, room = segment - total % segment))
    ((size = room < 65536 ? room : 65536, count = room / size))
    if ((index > KEPT_SEGMENTS && room == segment)); then
      while is_held $(((index - KEPT_SEGMENTS + 1) * segment)); do sleep 0.05; done
      rm -f "out.$((index - KEPT_SEGMENTS))"
    fi
    said=$(LC_ALL=C exec dd bs="$size" count="$count" 2>&1 >>"out.$index")
    status=$?
    if [[ $said =~ $pattern ]]; then
      ((total += BASH_REMATCH[3]))
      ((status == 0 && BASH_REMATCH[1] + BASH_REMATCH[2] < count)) && break
      ((status == 0)) || lost=1
    else
      # A full disk must not block the command.
      lost=1
      [[ $(LC_ALL=C dd bs=65536 count=1 2>&1 >/dev/null) == 0+0* ]] && break
      measure && total=$TOTAL
    fi
  done
  echo " logged $total $lost"
}

feed_input() {
  local next=1
  [[ $folder ]] && cd "$folder"
  # Nothing ever arrives here, so reading it is a sleep that starts no process.
  exec 8<> <(:)
  while kill -0 $$; do
    if [[ -e in.$next ]]; then
      cat "in.$next" || return
      rm -f "in.$next"
      ((next++))
    elif [[ -e in.$next.end ]]; then
      return
    else
      read -r -t 0.05 -u 8
    fi
  done
}

# Once it is given its id, runs the script as a process group of its own. Says on descriptor 7 how it went.
run_script() {
  local pid
  local shell='builtin read -r -u 5 WAKEFUL_COMMAND_ID || builtin exit; exec 5<&-; IFS= builtin read -rd "" __wakeful <"$1"; shift'
  set -m
  WAKEFUL_COMMAND_ID=$id "$BASH" --norc -c "$shell"'; builtin eval "$__wakeful"' bash "${folder:-.}/script" \
    <&0 2>&1 3>report 7>&- &
  pid=$!
  set +m
  exec >/dev/null </dev/null
  echo " pid $pid" >&7
  # A signal ends a wait early, and bash remembers the code for another.
  while wait "$pid"; kill -0 "$pid"; do :; done
  wait "$pid"
  echo " code $?" >&7
}

# Starts all of a command's processes in the present folder. Its shell waits on descriptor 4, and they report on 6.
prepare() {
  exec 4<> <(:)
  exec 6< <(
    trap : TERM HUP INT QUIT USR1 USR2
    exec 5</proc/self/fd/4 4>&- 9>&- </dev/null
    [[ $takes_input ]] && exec < <(feed_input)
    exec 7>&1
    if [[ $copy ]]; then
      exec > >(trap '' TERM HUP INT USR1 USR2; tee -a "$copy" | log_output)
    else
      exec > >(log_output)
    fi
    run_script
  )
}

write_exit() {
  now
  # Removing a file makes room on a full disk.
  until echo "$1 $2 ${3:-0} $NOW ${4:-0} $5" >exit; do
    [[ -e $PWD ]] || return
    rm -f settings
    sleep 1
  done
}

carry_out_orders() {
  local order signal
  for order in order.*; do
    signal=${order##*.}
    if [[ $order == order.stop.* ]]; then
      cause=${cause:-stopped}
      end_family "$signal" "$id" $$
    else
      kill -s "$signal" $(family "$id" $$)
    fi
    rm -f "$order"
  done
}

# Slurm says so on a job's stderr before it signals, and its signal may end the command before it reaches this process.
is_ended_by_slurm() {
  [[ $stderr_start ]] && tail -c +$((stderr_start + 1)) "$stderr" | tail -c 65536 | grep -qaF "*** JOB $SLURM_JOB_ID ON "
}

# Runs the command in the present folder, and leaves its exit code in `code`.
supervise() {
  local pid total lost left known beat=0 looks=0 signal each deadline_ms
  [[ $side_tree ]] && share_results borrow_results "$folder/script"
  [[ $limit_ms ]] && uptime_ms && deadline_ms=$((UP_MS + limit_ms))
  for signal in HUP INT USR1 USR2; do trap "[[ \$pid ]] && kill -s $signal \$pid" "$signal"; done
  trap 'cause=${cause:-signalled}' TERM
  echo "$id" >&4

  # Reads the next word from the processes above.
  hear() {
    next_line "$1" <&6 || return
    set -- $LINE
    case $1 in pid) pid=$2 ;; code) code=$2 ;; logged) total=$2 lost=$3 ;; esac
  }

  until [[ $code ]]; do
    hear "$pause" && continue
    if (($? == 1)); then
      # Whatever was to learn its exit code has been killed.
      end_family TERM "$id" $$
      code=- cause=lost
      break
    fi
    carry_out_orders
    if [[ $limit_ms && ! $cause ]] && uptime_ms && ((UP_MS >= deadline_ms)); then
      cause=timed_out
      end_family TERM "$id" $$
    fi
    ((++looks < 25)) || pause=1
    ((SECONDS - beat < 60)) || { beat=$SECONDS; : >beat; }
  done

  # A process that it left may hold the pipe open for ever.
  SECONDS=0
  until [[ $total ]]; do
    hear 0.3 && continue
    (($? == 1)) && break
    measure
    is_held $((TOTAL - (KEPT_SEGMENTS - 1) * segment)) && continue
    [[ $left ]] || ((SECONDS > 10)) && break
    left=$(family "$id" $$)
  done
  [[ $total ]] || { measure; total=$TOTAL; }
  [[ $left ]] || ! kill -0 -- "-$pid" || left=$(family "$id" $$)
  for each in $left; do identify "$each" && known+=" $each:$START"; done
  is_ended_by_slurm && cause=${cause:-signalled}
  [[ $side_tree ]] && share_results return_results
  write_exit "$code" "${cause:-exited}" "$total" "$lost" "$known"
}

# Tells the helper, if the one that started this is still there.
tell() { echo " $*" >&9; }

# Waits to be given a command, and makes the draft its folder. That renaming is the one permission to start, and a new
# helper takes the drafts of earlier ones away.
claim() {
  local size settings script boot answer
  trap : PIPE
  if read -r size && read -r -N "$size" settings && read -r size && read -r -N "$size" script && eval "$settings"; then
    exec </dev/null
    folder=$store/$id answer="say refused $id disk"
    identify $$
    read -r boot </proc/sys/kernel/random/boot_id
    [[ -d $cwd || ! $makes_cwd ]] || mkdir -p "$cwd"
    if [[ ! -d $cwd || ! -x $cwd ]]; then
      answer="say refused $id directory"
    elif [[ . -ef $draft ]] && printf %s "$settings" >settings && printf %s "$script" >script &&
      { [[ ! $batch ]] || printf %s "$batch" >job; } && { [[ ! $is_paced ]] || { now; echo "0 $NOW" >hold; }; } &&
      echo "$$ $START $boot $HOSTNAME" >runner && mv -T "$draft" "$folder" && cd "$folder"; then
      tell "follow $id $segment"
      return
    elif [[ -d $folder ]]; then
      answer="follow $id $segment"
    fi
    tell "$answer"
  fi
  rm -rf "$draft"
  exit
}

# Whether Slurm's job $2 is that of command $1. A controller that has crashed gives its last ids out again.
is_job_of() {
  [[ $(unset ${!SQUEUE_@}; squeue --noheader --all --states=all --jobs="$2" --format=%o) == */"$1"/job* ]]
}

submit() (
  # Slurm takes a dependency on a job that it has forgotten as met.
  for need in $needs; do
    is_job_of "${need%:*}" "${need#*:}" || { echo "job ${need#*:} is no longer known"; exit 1; }
  done
  for each in "${log_folders[@]}"; do mkdir -p "$each"; done
  cd "$cwd" && exec sbatch --parsable "${options[@]}" "$folder/job"
)

case $1 in
  start)
    store=$PWD draft=$PWD/$2 segment=$3 takes_input=$4 pause=0.2 TOTAL=0
    mkdir "$draft" && cd "$draft" && prepare
    claim
    supervise
    tell "exit $id"
    ;;
  submit)
    store=$PWD draft=$PWD/$2
    mkdir "$draft" && cd "$draft"
    claim
    submit >report 2>&1 9>&-
    write_exit $? submitted
    tell "exit $id"
    ;;
  job)
    folder=$2
    . "$folder/settings" || exit
    # Slurm writes why it ended a job to the job's own stderr.
    stdout=$(readlink /proc/$$/fd/1) stderr=$(readlink /proc/$$/fd/2)
    [[ $stdout -ef $folder/slurm.$SLURM_JOB_ID || ! -f $stdout ]] || copy=$stdout
    [[ -f $stderr ]] && stderr_start=$(wc -c <"$stderr")
    task=$folder/task.${SLURM_ARRAY_TASK_ID:-only}
    mkdir "$task" || ((SLURM_RESTART_COUNT > 0)) || exit
    cd "$task" || exit
    exec 2>/dev/null
    rm -f exit
    echo "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID} $SLURMD_NODENAME $stderr" >node
    # Tasks of one array may share a node.
    id=$id${SLURM_ARRAY_TASK_ID:+.$SLURM_ARRAY_TASK_ID}
    pause=1
    measure
    prepare
    supervise
    # Jobs that depend on this one go by its exit code.
    [[ $code != - && ($code != 0 || ! $cause) ]] || exit 1
    exit "$code"
    ;;
esac
