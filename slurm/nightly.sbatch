#!/usr/bin/env bash
# A check of the nodes that are idle now. Start it from cron or scrontab: it submits itself, waits,
# and then writes the metrics of all the results in FOLDER. It drains nothing.
#
#   nightly.sbatch FOLDER [SCENARIO] [FLAG...]      default: the scenario acceptance
#
#   FABRICMARK_METRICS   the file for node_exporter; default: FOLDER/fabricmark.prom
#   FABRICMARK_MINUTES   the longest that it holds the nodes; default: 20
#   SBATCH_PARTITION, SBATCH_ACCOUNT and sbatch's other variables work as usual.

scripts=${FABRICMARK_NIGHTLY_SCRIPTS:-$(dirname "$(realpath "$0")")}
[ -e "$scripts/job.sh" ] || { echo "job.sh is not beside $0; start the script itself, without sbatch" >&2; exit 2; }
# shellcheck source=slurm/job.sh
source "$scripts/job.sh"

# This is all that the submitted job does.
if [ -n "${FABRICMARK_NIGHTLY_SCRIPTS:-}" ]; then
  measure acceptance "$@"
  exit
fi

# Two hosts have no third to be compared with, so a run could not tell which of them is at fault.
least_nodes=3
minutes=${FABRICMARK_MINUTES:-20}
[ -d "${1:-}" ] || { echo "usage: $0 FOLDER [SCENARIO] [FLAG...], where all nodes share FOLDER" >&2; exit 2; }
[[ $minutes =~ ^[1-9][0-9]*$ && $minutes -ge 4 ]] ||
  { echo "FABRICMARK_MINUTES is \"$minutes\"; give a whole number of 4 or more" >&2; exit 2; }
folder=$(realpath "$1")
shift
metrics=${FABRICMARK_METRICS:-$folder/fabricmark.prom}

# Prints the state, the count and the names of each group of nodes in the partition.
list_nodes() {
  sinfo --noheader --all --format '%P %t %D %N' ${SBATCH_PARTITION:+--partition "$SBATCH_PARTITION"} |
    awk -v given="${SBATCH_PARTITION:-}" 'given || $1 ~ /\*$/ { print $2, $3, $4 }'
  return "${PIPESTATUS[0]}"
}

check_idle_nodes() { # ARGUMENT...
  local nodes idle others stem job status
  nodes=$(list_nodes) || return 3
  # Nodes that are drained, reserved, planned for a job or powered down have other states.
  idle=$(awk '$1 == "idle" { sum += $2 } END { print sum + 0 }' <<<"$nodes")
  others=$(awk '$1 != "idle" { print $3 }' <<<"$nodes" | paste -sd,)
  if [ "$idle" -lt $least_nodes ]; then
    echo "nothing was tested: it takes $least_nodes idle nodes, and there are $idle"
    return 0
  fi
  stem=$folder/nightly-$(date -u +%Y-%m-%dT%H%M%SZ)
  # Every other job goes first, and Slurm removes this one if it has not begun in three minutes.
  job=$(FABRICMARK_NIGHTLY_SCRIPTS=$scripts sbatch --wait --parsable --export=ALL \
    --job-name=fabricmark-nightly --output="${stem//%/%%}.log" --nodes=$least_nodes-"$idle" \
    ${others:+--exclude="$others"} --exclusive --nice=1000000 --time="$minutes" \
    --deadline=now+$((minutes + 3))minutes --signal=B:USR1@60 --no-requeue --no-kill \
    "$0" "$@" --output "$stem.h5")
  status=$?
  [ -n "$job" ] || return 3
  if [ ! -e "$stem.log" ]; then
    echo "nothing was tested: job $job did not get its nodes in time, or they cannot write to $folder"
    return 3
  fi
  echo "job $job ended with status $status; see $stem.log"
  return $status
}

# The collector reads only names that end in .prom, so it never sees half a file.
write_metrics() {
  local results=("$folder"/*.h5)
  [ -e "${results[0]}" ] || return 0
  "$fabricmark" show "${results[@]}" --prometheus >"$metrics.$$" && chmod a+r "$metrics.$$" &&
    mv "$metrics.$$" "$metrics" && return
  rm -f "$metrics.$$"
  echo "$metrics is left as it was" >&2
  return 1
}

# Under scrontab these describe the job of this script, and would pass on to the one that it submits.
for name in "${!SLURM_@}"; do
  [[ $name = SLURM_CONF* || $name = SLURM_MPI_TYPE ]] || unset "$name"
done
check_idle_nodes "$@"
status=$?
write_metrics || exit 3
exit $status
