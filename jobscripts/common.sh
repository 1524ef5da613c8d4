# What the job scripts share. Each finds this folder as PROA_JOBSCRIPTS, or else ./jobscripts, since
# Slurm runs a copy of the script from elsewhere.
# shellcheck shell=bash

# Slurm's warning must not kill this shell while it loads modules.
trap : USR1

# shellcheck source=jobscripts/site.sh
source "$(dirname "${BASH_SOURCE[0]}")/site.sh"

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}

# A user's own defaults for these commands would filter their answers.
unset "${!SQUEUE_@}" "${!SINFO_@}"
export SLURM_TIME_FORMAT=%s

# Sets `binding` to mpirun's options for pinning ranks to CPUs.
choose_binding() {
  local node_cpus used_cpus=$((${SLURM_NTASKS:-1} * OMP_NUM_THREADS / ${SLURM_JOB_NUM_NODES:-1}))
  node_cpus=$(sinfo --all --noheader --nodes "${SLURMD_NODENAME:-localhost}" --format=%c 2>/dev/null | head -n 1)
  # Pinned ranks take a node's first CPUs. Without cgroups so would every other job on the node, and
  # a job with few threads would be packed onto one socket. So only ranks that fill whole nodes are
  # pinned. Slurm writes such a job's CPUs as in 64(x2).
  if [[ $node_cpus != "$used_cpus" || ! ${SLURM_JOB_CPUS_PER_NODE:-} =~ ^$node_cpus(\(x[0-9]+\))?$ ]]; then
    binding=(--bind-to none)
    return
  fi
  binding=(--map-by "slot:PE=$OMP_NUM_THREADS")
  # Open MPI counts cores. Slurm counts hardware threads, unless the site has set it up otherwise.
  [ "$node_cpus" -ne "$(getconf _NPROCESSORS_ONLN)" ] || binding+=(--use-hwthread-cpus)
}

case $PROA_LAUNCHER in
  mpirun) choose_binding && launcher=(mpirun "${binding[@]}" ${SLURM_NTASKS:+-np "$SLURM_NTASKS"}) ;;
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
  end=$(squeue --noheader --jobs "$this_job" --format=%e 2>/dev/null)
  [[ ! $end =~ ^[0-9]+$ ]] || export SLURM_JOB_END_TIME=$end
}

# A job that Slurm is already ending was cancelled, or was pre-empted and is requeued by Slurm.
requeue() {
  local state
  state=$(squeue --noheader --jobs "$this_job" --format=%T) || return
  [[ $state == @(COMPLETING|CANCELLED) ]] || scontrol requeue "$this_job"
}

# Slurm sets this time when a job's grace period begins.
is_preempted() { [[ $(squeue --noheader --jobs "$this_job" --Format=PreemptTime 2>/dev/null) =~ ^[0-9] ]]; }

# Slurm announces a grace period with SIGTERM to the job's steps, and mpirun's ranks on this node are
# in none. So an idle step stands in for them, and its end is passed on as the usual warning.
pass_on_preemption() {
  srun --overlap --quiet --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" sleep infinity &>/dev/null
  ! is_preempted || kill -USR1 $$
}

# Usage: train PROGRAM DECK [key=value ...]. Exits with the program's status.
train() {
  local child status pause
  # The last task of an array has the id of the whole array.
  this_job=${SLURM_JOB_ID:-}
  [ -z "${SLURM_ARRAY_JOB_ID:-}" ] || this_job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  export_end_time
  PROA_STATUS_FILE=$(mktemp) && export PROA_STATUS_FILE

  # At the time limit Slurm sends SIGTERM to the ranks itself. This shell only has to outlast them.
  trap : TERM
  trap '[ -z "${child:-}" ] || kill -USR1 "$child" 2>/dev/null' USR1
  # In the background, since a shell runs no trap while it waits on a foreground command.
  "${launcher[@]}" "$1" train "${@:2}" &
  child=$!
  if [ "$PROA_LAUNCHER" = mpirun ] && [ -n "${SLURMD_NODENAME:-}" ]; then pass_on_preemption & fi
  # A trap cuts `wait` short, so wait until the launcher has really gone, and once more for its status.
  while kill -0 "$child" 2>/dev/null; do wait "$child"; done
  wait "$child"
  status=$?

  # An mpirun that has lost its daemons reports that, whatever became of the run.
  [ ! -s "$PROA_STATUS_FILE" ] || read -r status <"$PROA_STATUS_FILE"
  rm -f "$PROA_STATUS_FILE"

  # 75 means that the run was stopped and is saved. A pre-empted one may be killed before it can say so.
  if [ "$status" -eq 75 ] || { [ "$status" -ne 0 ] && is_preempted; }; then
    for pause in 2 10 30; do
      requeue && break
      sleep "$pause" # a busy controller times out now and then
    done
  fi
  exit "$status"
}
