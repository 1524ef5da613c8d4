# What the job scripts share. Each finds this folder as PROA_JOBSCRIPTS, or else ./jobscripts, since
# Slurm runs a copy of the script from elsewhere.
# shellcheck shell=bash

# Slurm's warning must not kill this shell while it loads modules.
trap : USR1

# shellcheck source=jobscripts/site.sh
source "$(dirname "${BASH_SOURCE[0]}")/site.sh"

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
case $PROA_LAUNCHER in
  mpirun) launcher=(mpirun --map-by "slot:PE=$OMP_NUM_THREADS") ;;
  srun) launcher=(srun --mpi=pmix --kill-on-bad-exit "--cpus-per-task=$OMP_NUM_THREADS") ;;
  *) echo "PROA_LAUNCHER is $PROA_LAUNCHER, and must be mpirun or srun" >&2 && exit 2 ;;
esac

own_program() { if [ -n "${SLURM_JOB_GPUS:-}" ]; then echo "$PROA_GPU"; else echo "$PROA_CPU"; fi; }

# A path as the value of an override, whatever it holds.
quoted() { printf '"%s"' "${1//\"/\\\"}"; }

# Slurm exports the job's end time only since 23.02. proa stops in time by it, with or without a signal.
export_end_time() {
  local end
  [ -z "${SLURM_JOB_END_TIME:-}" ] || return 0
  end=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$this_job" --format=%e 2>/dev/null)
  [[ ! $end =~ ^[0-9]+$ ]] || export SLURM_JOB_END_TIME=$end
}

# A job that Slurm is already ending was cancelled, or was pre-empted and is requeued by Slurm.
requeue() {
  local state
  state=$(squeue --noheader --jobs "$this_job" --format=%T) || return
  [[ $state == @(COMPLETING|CANCELLED) ]] || scontrol requeue "$this_job"
}

# Usage: train PROGRAM DECK [key=value ...]. Exits with the program's status.
train() {
  local child status pause
  # The last task of an array has the id of the whole array.
  this_job=${SLURM_JOB_ID:-}
  [ -z "${SLURM_ARRAY_JOB_ID:-}" ] || this_job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  export_end_time

  # Slurm sends SIGTERM to the ranks itself. This shell only has to outlast them.
  trap : TERM
  trap '[ -z "${child:-}" ] || kill -USR1 "$child"' USR1
  # In the background, since a shell runs no trap while it waits on a foreground command.
  "${launcher[@]}" "$1" train "${@:2}" &
  child=$!
  # A trap cuts `wait` short, so wait until the launcher has really gone, and once more for its status.
  while kill -0 "$child" 2>/dev/null; do wait "$child"; done
  wait "$child"
  status=$?

  # 75 means that time ran out and the run is saved.
  if [ "$status" -eq 75 ]; then
    for pause in 2 10 30; do
      requeue && break
      sleep "$pause" # a busy controller times out now and then
    done
  fi
  exit "$status"
}
