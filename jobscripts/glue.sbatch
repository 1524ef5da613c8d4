#!/usr/bin/env bash
# A job array that fine-tunes MODEL on every combination of task, rate and batch. GLUE is the folder
# of the official CoLA/, SST-2/ and so on. The defaults make 9 x 3 x 2 runs:
#
#   sbatch --array=1-54 --gpus-per-node=1 jobscripts/glue.sbatch MODEL GLUE FOLDER [key=value ...]
#   proa-post table FOLDER/*
#
# TASKS, RATES, BATCHES and DECK replace the defaults.
#
#SBATCH --job-name=proa-glue
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
set -uo pipefail
scripts=${PROA_JOBSCRIPTS:-jobscripts}
# shellcheck source=jobscripts/common.sh
source "$scripts/common.sh" || exit 2

[ $# -ge 3 ] || { echo "glue.sbatch needs MODEL GLUE FOLDER" >&2 && exit 2; }
read -ra tasks <<<"${TASKS:-CoLA SST-2 MRPC STS-B QQP MNLI QNLI RTE WNLI}"
read -ra rates <<<"${RATES:-2e-5 3e-5 5e-5}"
read -ra batches <<<"${BATCHES:-16 32}"
number=$((${SLURM_ARRAY_TASK_ID:?submit it with --array=1-N} - 1))
count=$((${#tasks[@]} * ${#rates[@]} * ${#batches[@]}))
((number >= 0 && number < count)) || { echo "there are $count runs, so use --array=1-$count" >&2 && exit 2; }
batch=${batches[number % ${#batches[@]}]}
rate=${rates[number / ${#batches[@]} % ${#rates[@]}]}
task=${tasks[number / ${#batches[@]} / ${#rates[@]}]}

train "$(own_program)" "${DECK:-$scripts/../inputs/glue.yaml}" "model.restore_from_path=$(quoted "$1")" \
  "model.data.train_ds.task_name=$task" "model.data.train_ds.file_path=$(quoted "$2/$task")" \
  "model.optim.lr=$rate" "model.global_batch_size=$batch" "${@:4}" \
  "exp_manager.explicit_log_dir=$(quoted "$3/$task-$rate-$batch")"
