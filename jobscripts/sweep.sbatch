#!/usr/bin/env bash
# A job array. Task N trains in FOLDER/N with the settings on line N of TABLE, and requeues itself
# until that run is finished. It uses the GPU build if the job has GPUs:
#
#   sbatch --array=1-6 --gpus-per-node=1 jobscripts/sweep.sbatch TABLE FOLDER DECK [key=value ...]
#
# A line is key=value settings, with spaces between them and none inside one.
#
#SBATCH --job-name=proa-sweep
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
set -uo pipefail
# shellcheck source=jobscripts/common.sh
source "${PROA_JOBSCRIPTS:-jobscripts}/common.sh" || exit 2

[ $# -ge 3 ] || { echo "sweep.sbatch needs TABLE FOLDER DECK" >&2 && exit 2; }
number=${SLURM_ARRAY_TASK_ID:?submit it with --array=1-N}
read -ra settings < <(awk -v number="$number" 'NR == number' <"$1" | sed 's/^\xEF\xBB\xBF//; s/\r$//')
[ ${#settings[@]} -gt 0 ] || { echo "line $number of $1 has no settings" >&2 && exit 2; }

train "$(own_program)" "${@:3}" "${settings[@]}" "exp_manager.explicit_log_dir=$(quoted "$2/$number")"
