#!/bin/sh
# One spvtrip worker for each task of a Slurm job array:
#
#   SPVTRIP_SERVER=http://spvtrip.internal:7878 SPVTRIP_TOKEN=... sbatch spvtrip.sbatch
#
# Options of sbatch override the lines below. Arguments after the script's name go to the worker.
#
#SBATCH --job-name=spvtrip
#SBATCH --array=0-15
#SBATCH --cpus-per-task=4
#SBATCH --time=08:00:00
#SBATCH --output=spvtrip-%A-%a.log
# SIGTERM two minutes before the limit lets the worker upload what it has.
#SBATCH --signal=B:TERM@120
set -eu

: "${SPVTRIP_SERVER:?set it to the address of the service}"

# The worker is told its time, less ten minutes or a tenth, so that one which is stopped early shows as such.
# squeue writes it as [[DAYS-]HOURS:]MINUTES:SECONDS, or as a word if there is no limit.
seconds=$(squeue --noheader --jobs "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" --format %L |
  awk -F '[-:]' 'NF > 1 {
    left = $NF + 60 * $(NF - 1) + (NF > 2 ? 3600 * $(NF - 2) : 0) + (NF > 3 ? 86400 * $1 : 0)
    print int(left - (left < 6000 ? left / 10 : 600))
  }')

# The array's job number differs from night to night, and the shard keeps the tasks apart.
# The spool is under the folder of submission, so what was not uploaded outlives the node.
exec spvtrip worker \
    --server "$SPVTRIP_SERVER" \
    --run "Slurm job $SLURM_ARRAY_JOB_ID" \
    --seed "$SLURM_ARRAY_JOB_ID" \
    --shard "$SLURM_ARRAY_TASK_ID" \
    --jobs "$SLURM_CPUS_PER_TASK" \
    --spool "spvtrip-spool/$SLURM_ARRAY_TASK_ID" \
    ${seconds:+--time "$seconds"} \
    "$@"
