# The far end of the one connection to a machine. It lasts as long as that does, and no command depends on it.
#
# It is given BOUNDARY, STORE (the folder of this client's commands), RUNNER (that script's text), RUNNER_NAME
# and SHORTEST_PAUSE_MS (between looks for new output).
# A request is a length on a line, and then that much bash. A message is a line of words, a body, and the boundary.
# One process reads requests, and a second sends all messages; the first and the runners reach it by descriptor 9.
SILENCE_S=60
CHUNK_BYTES=4194304
SMALL_BYTES=16384

say() { printf '%s\n%s' "$*" "$BOUNDARY"; }

# Prints the variables, exported functions and umask of a login between two NULs, whatever its shell is.
list_login() {
  local option=-l
  [[ $SHELL == *csh ]] && option=
  export WAKEFUL_LISTING='printf "\0"; export -p; export -pf; umask -p; printf "\0"'
  exec "${SHELL:-bash}" $option -c "exec $BASH --norc -c 'eval \"\$WAKEFUL_LISTING\"'" </dev/null
}

# Sends some of a stream's output, up to offset $2. Fails if there is nothing that it can send.
send_output() {
  local stream=$1 end=$2 id=${1%%/*} from=${at[$1]:-0} kind=out index count text
  local segment=${followed[$id]}
  index=$((from / segment))
  if [[ ! -e $stream/out.$index ]]; then
    # The cap has dropped it, unless a shared file system has yet to show it.
    (((end - 1) / segment - index >= KEPT_SEGMENTS - 1)) || return
    until [[ -e $stream/out.$((++index)) ]]; do ((index * segment < end)) || return; done
    from=$((index * segment)) kind=skip
  fi
  ((end > (index + 1) * segment)) && end=$(((index + 1) * segment))
  [[ $kind == out && ${limit[$id]} ]] && ((SECONDS < limited_until[$id] && end > limit[$id])) && end=${limit[$id]}
  ((count = end - from < CHUNK_BYTES ? end - from : CHUNK_BYTES, count > 0)) || return
  # A little text needs no process. bash stops at a NUL.
  if ((end <= SMALL_BYTES && index == 0)) && { IFS= read -rd '' -n "$end" text <"$stream/out.0"; ((${#text} == end)); }; then
    printf '%s\n%s%s' "$kind $stream $from $count" "${text:from}" "$BOUNDARY"
  else
    {
      echo "$kind $stream $from $count"
      dd bs=65536 iflag=skip_bytes,count_bytes skip=$((from % segment)) count="$count"
      printf %s "$BOUNDARY"
    } <"$stream/out.$index" || return
  fi
  at[$stream]=$((from + count))
}

# Sends a stream's exit record, once all of its output has gone before.
send_exit() {
  local stream=$1 code cause total time rest part
  [[ ${followed[${1%%/*}]} ]] && read -r code cause total time rest <"$stream/exit" || return
  [[ ${told[$stream]} == "$time $cause" ]] && return
  now
  while ((${at[$stream]:-0} < total)); do
    send_output "$stream" "$total" && continue
    is_behind=1
    ((SECONDS < ${limited_until[${1%%/*}]:-0} || NOW - time < 120)) && return
    break
  done
  echo "exit $stream $code $cause $((NOW - time)) $rest"
  if [[ -s $stream/report ]]; then
    while IFS= read -rd '' part; do printf '%s\0' "$part"; done <"$stream/report"
    printf %s "$part"
  fi
  printf %s "$BOUNDARY"
  told[$stream]="$time $cause"
}

# Sends what is new in any followed folder. Fails if nothing is.
scan() {
  local listing entry stream name end exits=()
  local -A ends
  listing=$(find . -mindepth 2 -maxdepth 3 \( -name 'out.*' -o -name exit \) -printf '%P:%s:%T@\n')
  [[ $listing != "$listed" || $is_behind ]] || return
  local was_listed=$listed has_sent=
  listed=$listing is_behind=
  for entry in $listing; do
    [[ ${followed[${entry%%/*}]} ]] || continue
    stream=${entry%/*} name=${entry##*/}
    if [[ $name == exit:* ]]; then
      exits+=("$stream")
    else
      name=${name#out.} name=${name%:*}
      end=$((${name%:*} * ${followed[${entry%%/*}]} + ${name#*:}))
      [[ ${begun[$stream]} || $stream != */* ]] || { begun[$stream]=1; say "began $stream"; }
      ((end > ${ends[$stream]:-0})) && ends[$stream]=$end
    fi
  done
  for stream in "${!ends[@]}"; do
    ((${at[$stream]:-0} < ${ends[$stream]})) || continue
    send_output "$stream" "${ends[$stream]}" && has_sent=1
    ((${at[$stream]:-0} < ${ends[$stream]})) && is_behind=1
  done
  for stream in "${exits[@]}"; do send_exit "$stream"; done
  [[ $has_sent || $listing != "$was_listed" ]]
}

# Stops what survives a dead runner, and only then records that the outcome is not known.
bury() (
  cd "$1" && . ./settings || exit
  [[ $2 == lost ]] && end_family TERM "$1" "$3"
  measure
  write_exit - "$2" "$TOTAL"
  tell "exit $1"
)

check_runners() {
  local id pid start its_boot host cause
  for id in "${!followed[@]}"; do
    [[ ${told[$id]} || ${buried[$id]} ]] && continue
    if [[ ! -d $id ]]; then
      say "missing $id"
      unset "followed[$id]"
      continue
    fi
    read -r pid start its_boot host <"$id/runner" || [[ -e $id/runner ]] || continue
    if [[ $its_boot == "$boot" && $host == "$HOSTNAME" ]]; then
      if identify "$pid"; then [[ $START == "$start" ]] && continue; pid=; fi
      cause=lost
    elif [[ ! $host || $host == "$HOSTNAME" ]]; then
      cause=rebooted
    else
      # Another host that shares this folder started it, and all that shows from here is its beat.
      [[ $(find "$id" -maxdepth 1 \( -name beat -o -name runner \) -mmin -10) ]] && continue
      cause=silent
    fi
    [[ -s $id/exit ]] && continue
    buried[$id]=1
    bury "$id" "$cause" "$pid" </dev/null >/dev/null &
  done
}

send_messages() {
  local -A followed at begun told buried limit limited_until
  local part listed is_behind checked=$SECONDS pause_ms=50 due_ms=0 began_ms wait_s LC_ALL=C
  while kill -0 $$ && [[ ! $has_drafts || -d $drafts ]]; do
    uptime_ms
    # Lines that wait come first, for up to a second, since one scan serves them all.
    if ((${#followed[@]} > 0 && UP_MS >= due_ms)) && { ((UP_MS > due_ms + 1000)) || ! read -t 0; }; then
      began_ms=$UP_MS
      if scan; then pause_ms=$SHORTEST_PAUSE_MS; else ((pause_ms += pause_ms < 8 * SHORTEST_PAUSE_MS ? pause_ms / 8 + 1 : 0)); fi
      ((SECONDS - checked < 2)) || { checked=$SECONDS; check_runners; }
      uptime_ms
      due_ms=$((UP_MS + pause_ms + UP_MS - began_ms))
      [[ $is_behind ]] && ((pause_ms == SHORTEST_PAUSE_MS)) && due_ms=$UP_MS
    fi
    wait_s=$((${#followed[@]} == 0 ? 1000 : due_ms > UP_MS ? due_ms - UP_MS : 1))
    printf -v wait_s %d.%03d $((wait_s / 1000)) $((wait_s % 1000))
    next_line "$wait_s" || { (($? == 1)) && return; continue; }
    set -- $LINE
    case $1 in
      say) say "${*:2}" ;;
      send) echo "${*:3}"; cat "$2"; printf %s "$BOUNDARY"; rm -f "$2" ;;
      leave) return ;;
      at) at[$2]=$3 ;;
      follow)
        if [[ -d $2 ]]; then followed[$2]=$3; say "there $2"; else say "missing $2"; fi
        uptime_ms
        listed= pause_ms=$SHORTEST_PAUSE_MS
        ((due_ms > UP_MS - 1000 && due_ms < UP_MS + pause_ms)) || due_ms=$((UP_MS + pause_ms))
        ;;
      exit) send_exit "$2" ;;
      flush) listed=; while scan && [[ $is_behind ]]; do :; done; say "answer $2 0" ;;
      pace)
        now
        limit[$2]=$4 limited_until[$2]=$((${4:+SECONDS + HOLD_S} + 0)) due_ms=$UP_MS
        for part in "$2" "$2"/task.only; do if [[ $3 ]]; then echo "$3 $NOW" >"$part/hold"; else rm -f "$part/hold"; fi; done
        ;;
      forget)
        for part in "${@:2}"; do unset "followed[$part]" "at[$part]" "told[$part]" "limit[$part]" "limited_until[$part]"; done
        rm -rf -- "${@:2}" </dev/null >/dev/null &
        ;;
    esac
  done
}

# The rest is what requests call.

# Starts a runner that waits for its command on descriptor 5, and leaves when that is closed. Unless the command is
# there already, it first lets a quick one before it have the processor. Nothing ever arrives on descriptor 8.
start_runner() {
  exec 5>&-
  waiting="$*"
  ((++drafted))
  exec 5> >(
    for _ in 1 2 3 4 5; do read -t 0 || read -t 0.003 -u 8; done
    exec setsid "$BASH" --norc "$STORE/$RUNNER_NAME" "$1" "$drafts/$drafted" "$2" "$3" >/dev/null 8>&-
  )
}

# Hands command $1, with settings $2 and script $3, to a runner of the kind that the rest describe.
begin() {
  if [[ ! $has_drafts ]]; then
    tell "say refused $1 disk"
    # Only a new connection may make drafts again.
    tell leave
    return
  fi
  [[ $waiting == "${*:4}" ]] || start_runner "${@:4}"
  printf '%s\n%s' ${#2} "$2" ${#3} "$3" >&5
  exec 5>&-
  waiting=
  # The next command then pays only for its own work.
  [[ $4 == submit ]] || start_runner "${@:4}"
}

# Runs $2 without holding up other requests, and answers with its exit code and output.
ask() {
  (
    local text
    exec 5>&-
    text=$( (eval "$2") 2>&1 9>&- | base64 -w0; echo " ${PIPESTATUS[0]}")
    # Some builds of bash write a longer line in pieces, and another writer's could come between them.
    if ((${#text} < 950)); then
      tell "say answer $1 ${text#* } ${text% *}"
    elif printf %s "${text% *}" >"$drafts/answer.$1"; then
      tell "send $drafts/answer.$1 answer $1 ${text#* }"
    else
      tell "say answer $1 1 $(printf 'No space left on device' | base64)"
    fi
  ) </dev/null &
  disown
}

# Queues base64 $3 as input of command $1 under key $2, and with $4 its end. Fails with 2 while the command is behind.
give_input() {
  local count=0
  cd "$1" || return
  [[ -e key.$2 ]] && return
  [[ -e inputs ]] && read -r count <inputs
  [[ -e in.$((count + 1)).end ]] && return 3
  [[ -e in.$((count - 15)) ]] && return 2
  if [[ $3 ]]; then
    ((++count))
    printf %s "$3" | base64 -d >"draft.$2" && echo "$count" >inputs && mv "draft.$2" "in.$count" || return
  fi
  [[ ! $4 ]] || : >"in.$((count + 1)).end"
  : >"key.$2"
}

# Removes the folders of commands that have ended, other than those named, and runners that nothing needs.
clear_others() {
  local folder
  for folder in */; do
    [[ " $* " != *" ${folder%/} "* && -s $folder/exit && $folder/exit -ot $RUNNER_NAME ]] && rm -rf "$folder"
  done
  (($# > 0)) || find . -maxdepth 1 -name 'runner-*' ! -name "$RUNNER_NAME" -delete
}

if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)); then
  echo "wakeful: its bash is version $BASH_VERSION, and 4.4 or later is needed" >&2
  exit 1
fi
{ IFS= read -rd '' -t 20 listing && IFS= read -rd '' -t 20 listing && eval "$listing"; } 2>/dev/null < <(list_login)
unset WAKEFUL_LISTING BASH_ENV TMOUT WAKEFUL_COMMAND_ID
for tool in awk base64 cat dd find grep mv setsid sleep; do
  hash "$tool" 2>/dev/null || { echo "wakeful: it has no $tool" >&2; exit 1; }
done
read -r boot </proc/sys/kernel/random/boot_id || { echo "wakeful: it has no /proc, and only Linux will do" >&2; exit 1; }
set --
eval "$RUNNER"
STORE=$HOME/$STORE
(umask 077 && mkdir -p "$STORE") && cd "$STORE" || exit

# An earlier connection may yet deliver a start. Once its drafts are gone, that can start nothing.
drafts=.drafts.$$.$RANDOM
for old in .drafts.*; do mv -T "$old" ".old$old" 2>/dev/null || [[ ! -e $old ]] || exit; done
rm -rf .old.*
# With a full disk nothing can start, but what runs can still be followed and stopped.
printf %s "$RUNNER" >"runner.$$" && mv "runner.$$" "$RUNNER_NAME" && mkdir "$drafts" && has_drafts=1

printf '%s' "$BOUNDARY"
echo "hello $boot"
env -0
printf '%s' "$BOUNDARY"
# The second process writes to its own input too, so that what it starts can report back.
exec 2>/dev/null
exec 9> >(exec 9>/proc/self/fd/0; send_messages; kill $$)
sender=$!
exec >/dev/null 8<> <(:)
trap 'kill $sender; rm -rf "$drafts"' EXIT
while read -r -t "$SILENCE_S" size && read -r -t 600 -N "$size" request; do eval "$request"; done
