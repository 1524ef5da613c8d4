#!/usr/bin/env bash
# Trains on many GPU nodes, and requeues itself until the run is finished. Keep the tensor-parallel
# size a divisor of the GPUs on a node:
#
#   sbatch --nodes=20 jobscripts/gpu-nodes.sbatch DECK [key=value ...]
#
#SBATCH --job-name=proa
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=4
#SBATCH --exclusive
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
set -uo pipefail
# shellcheck source=jobscripts/common.sh
source "${PROA_JOBSCRIPTS:-jobscripts}/common.sh" || exit 2

train "$PROA_GPU" "$@"
