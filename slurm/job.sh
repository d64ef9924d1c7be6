# shellcheck shell=bash
# What the batch scripts in this folder share. docs/slurm.md describes them.

# In a checkout, or installed under PREFIX/share/fabricmark/slurm.
scripts=$(dirname "${BASH_SOURCE[0]}")
fabricmark=$(PATH=$scripts/../build:$scripts/../../../bin:$PATH command -v "${FABRICMARK:-fabricmark}") || {
  echo "cannot find ${FABRICMARK:-fabricmark}; put it on the PATH, or name it in FABRICMARK" >&2
  exit 3
}

# Sets `result` to the file that the arguments name, or else to nothing.
find_result() { # ARGUMENT...
  result=
  while [ $# -gt 0 ]; do
    case $1 in
      -o | --output) result=${2:-} ;;
      --output=*) result=${1#*=} ;;
      -o?*) result=${1#-o} ;;
    esac
    shift
  done
}

# The first line of its JSON lists every launch.
is_ours() { # RESULT
  [[ $("$fabricmark" show "$1" --json 2>/dev/null | head -n 1) = *"\"job_id\":\"$SLURM_JOB_ID\""* ]]
}

# The last line of its JSON ends with the run's verdict.
is_finished() { # RESULT
  local last
  is_ours "$1" || return
  last=$("$fabricmark" show "$1" --json | tail -n 1)
  [[ $last = *'"verdict":"'* && ${last##*'"verdict":"'} != incomplete* ]]
}

# Returns the status of `run`, or of `subcommand`, which gets the job's signals.
# Sets `warned` at the time limit's warning.
run_with_signals() { # ARGUMENT...
  local child status
  warned=
  "$fabricmark" "${subcommand:-run}" "$@" &
  child=$!
  trap 'warned=1; kill -USR1 $child 2>/dev/null' USR1
  trap 'kill -TERM $child 2>/dev/null' TERM INT
  # A signal ends `wait` early, and the last one still gives the status.
  while kill -0 $child 2>/dev/null; do wait $child; done
  wait $child
  status=$?
  trap '' USR1
  # A signal that arrives as the run ends can cost its status, and the file then tells how it ended.
  [ $status -le 3 ] || [ -z "$warned" ] || status=3
  return $status
}

# Runs SCENARIO, unless it is empty or the arguments begin with another. Sets `result`, and
# `finished` if the run came to its end.
measure() { # SCENARIO ARGUMENT...
  local scenario=$1 restarts=${SLURM_RESTART_COUNT:-0} status
  shift
  if [ -n "$scenario" ] && [[ $# = 0 || $1 = -* ]]; then set -- "$scenario" "$@"; fi
  find_result "$@"
  if [ -z "$result" ]; then
    result=fabricmark-$SLURM_JOB_ID.h5
    set -- "$@" --output "$result"
  fi
  # Only a file that this job began, so that it never passes an old one off as its own.
  if [[ $restarts -gt 0 && " $* " != *" --resume"[\ =]* ]] && is_ours "$result"; then
    set -- "$@" --resume
  fi

  run_with_signals "$@"
  status=$?
  finished=
  # An acceptance run that leaves a host not cleared has status 3 too.
  if [ $status -le 1 ] || { [ $status = 3 ] && is_finished "$result"; }; then
    # shellcheck disable=SC2034 # the scripts read it
    finished=1
  elif [[ -n $warned && $status = 3 && $restarts -lt ${FABRICMARK_REQUEUES:-0} ]]; then
    echo "the time limit is near; job $SLURM_JOB_ID is requeued, and will go on with $result" >&2
    scontrol requeue "$SLURM_JOB_ID"
  elif [[ $status = 3 && -e $result ]]; then
    echo "to go on, submit this again with: --output $result --resume" >&2
  fi
  return $status
}

# Writes the lists of these files' hosts beside `result`.
write_lists() { # FILE...
  local stem=${result%.h5} list
  for list in good-hosts bad-hosts drain; do
    "$fabricmark" show "$@" --$list >"$stem.$list" || return
  done
  "$fabricmark" show "$@" --junit >"$stem.junit.xml" || return
  echo "the lists of hosts are in $stem.good-hosts, $stem.bad-hosts and $stem.drain"
}
