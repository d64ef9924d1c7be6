#!/usr/bin/env bash
# A retest of what the given result files leave faulty or not cleared, on the job's nodes. Beside
# RESULT.h5 it leaves the lists of all the files together: RESULT.good-hosts, RESULT.bad-hosts,
# RESULT.junit.xml, and the commands in RESULT.drain and RESULT.undrain, which it does not run.
# Slurm starts no job on a drained node; docs/repair.md says what to do about that.
#
#   sbatch -w "$(fabricmark retest run.h5 --list-hosts)" slurm/retest.sbatch run.h5 [LATER.h5...] [FLAG...]
#
#SBATCH --job-name=fabricmark-retest
#SBATCH --time=4:00:00
#SBATCH --exclusive
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --no-kill

# Slurm runs a copy of this file, and job.sh lies beside the original.
folder=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's|^ *Command=\(.*\)/[^/]*\.sbatch.*|\1|p')
# shellcheck source=slurm/job.sh
source "$folder/job.sh" || exit 3

earlier=()
for word; do
  [[ $word != -* ]] || break
  earlier+=("$word")
done
if [ ${#earlier[@]} = 0 ]; then
  echo "give the result files first, as in: sbatch retest.sbatch run.h5 -o retest.h5" >&2
  exit 2
fi

subcommand=retest
measure '' "$@"
status=$?
# With nothing to retest there is no result.
[ -n "$finished" ] && is_ours "$result" || exit $status

write_lists "${earlier[@]}" "$result" || exit 3
"$fabricmark" show "${earlier[@]}" "$result" --undrain >"${result%.h5}.undrain" || exit 3
exit $status
