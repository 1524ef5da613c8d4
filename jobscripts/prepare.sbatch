#!/usr/bin/env bash
# Turns text into a corpus. The arguments are those of `proa prepare`:
#
#   sbatch --nodes=4 jobscripts/prepare.sbatch --input FILE... --tokenizer MODEL -o PREFIX
#
#SBATCH --job-name=proa-prepare
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=04:00:00
set -uo pipefail
# shellcheck source=jobscripts/common.sh
source "${PROA_JOBSCRIPTS:-jobscripts}/common.sh" || exit 2

exec "${launcher[@]}" "$PROA_CPU" prepare "$@"
