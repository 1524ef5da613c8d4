#!/usr/bin/env bash
# Trains a deck under Slurm, and requeues itself until the run is finished:
#
#   sbatch --nodes=2 --ntasks-per-node=4 jobscripts/train.sbatch DECK [key=value ...]
#
# For GPUs, add --gpus-per-node=N with one task for each, and set PROA to the CUDA build.
#
#SBATCH --job-name=proa
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
set -uo pipefail

proa=${PROA:-build/proa}
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}

# In the background, since a shell runs no trap while it waits on a foreground command.
mpirun --map-by "slot:PE=$OMP_NUM_THREADS" "$proa" train "$@" &
launcher=$!
trap 'kill -USR1 "$launcher"' USR1

# A trap cuts `wait` short, so wait again until the launcher has really gone.
while true; do
  wait "$launcher"
  status=$?
  [ "$status" -eq $((128 + $(kill -l USR1))) ] || break
done

# 75 means that time ran out and the run is saved.
if [ "$status" -eq 75 ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
