#!/usr/bin/env bash
# Trains on CPU nodes, and requeues itself until the run is finished. One rank for each socket is a
# good start:
#
#   sbatch --nodes=2 --ntasks-per-node=2 --cpus-per-task=32 jobscripts/cpu-nodes.sbatch DECK [key=value ...]
#
#SBATCH --job-name=proa
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
set -uo pipefail
# shellcheck source=jobscripts/common.sh
source "${PROA_JOBSCRIPTS:-jobscripts}/common.sh" || exit 2

train "$PROA_CPU" "$@"
