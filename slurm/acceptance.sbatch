#!/usr/bin/env bash
# An acceptance run. Beside RESULT.h5 it leaves RESULT.good-hosts, RESULT.bad-hosts, RESULT.junit.xml
# and RESULT.drain, which holds the commands that would drain the bad hosts. It drains nothing.
#
#   sbatch -N 16 slurm/acceptance.sbatch [SCENARIO] [FLAG...]
#
#SBATCH --job-name=fabricmark-acceptance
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

measure acceptance "$@"
status=$?
# Only a finished run clears a host.
[ -n "$finished" ] || exit $status

write_lists "$result" || exit 3
exit $status
