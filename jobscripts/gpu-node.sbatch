#!/usr/bin/env bash
# Trains on the GPUs of one node, with a rank for each, and requeues itself until the run is finished:
#
#   sbatch jobscripts/gpu-node.sbatch DECK [key=value ...]
#
#SBATCH --job-name=proa
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
set -uo pipefail
# shellcheck source=jobscripts/common.sh
source "${PROA_JOBSCRIPTS:-jobscripts}/common.sh" || exit 2

train "$PROA_GPU" "$@"
