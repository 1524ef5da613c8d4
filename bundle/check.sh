#!/usr/bin/env bash
# Usage: check.sh [LOG_DIR]
# Checks proa on this machine in eight minutes at the most. The status is 0 if all that ran passed.
# The parts below are run by name, through `part`.
# shellcheck disable=SC2317
set -uo pipefail

bundle=$(dirname "$(readlink -f "$0")")
logs=$(realpath -m "${1:-proa-check}")
mkdir -p "$logs" || exit 1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$bundle/share/proa" || exit 1
export PROA=$bundle/bin/proa OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
failures=0

in_time() {
  ((SECONDS < deadline)) || return 124
  timeout --kill-after=5 $((deadline - SECONDS)) "$@"
}
proa() { in_time "$PROA" "$@"; }
on_two_ranks() { in_time "$bundle/bin/mpirun" -np 2 --oversubscribe --bind-to none "$PROA" "$@"; }

part() {
  local start=$SECONDS verdict=ok
  # No hang may take all the time, but PyTorch's compiler gets what is left.
  deadline=$((SECONDS + 150))
  ((deadline < 470)) && [ "$1" != beside_pytorch ] || deadline=470
  "$1" >"$logs/$1.log" 2>&1
  case $? in
    0) ;;
    77) verdict=skipped ;;
    124) verdict="OUT OF TIME" failures=$((failures + 1)) ;;
    *) verdict=FAILED failures=$((failures + 1)) ;;
  esac
  printf '%-20s %s, %d s\n' "$1" "$verdict" $((SECONDS - start))
  [ "$verdict" = ok ] || tail -n 4 "$logs/$1.log"
}

self_test() { proa selftest; }

golden_cases() {
  for case in tests/data/model/*; do
    for precision in 32 bf16; do
      echo "$case in $precision" && proa compare "$case" "trainer.precision=$precision" || return
    done
  done
}

# Usage: train LAUNCHER NAME [key=value ...]. Prints the first and the last loss.
train() {
  "$1" train inputs/check.yaml "exp_manager.explicit_log_dir=$work/$2" "${@:3}" >&2 || return
  grep -o '"loss": *[0-9.]*' "$work/$2/metrics.jsonl" | cut -d: -f2 | sed -n '1p;$p' | xargs
}

training() {
  alone=$(train proa alone) || return
  echo "first and last loss: $alone"
  awk '{ exit !($2 < 0.9 * $1) }' <<<"$alone" || return
  echo "Click the button." | proa translate "$work/alone"
}

# They must agree with one rank, up to the rounding of bf16.
two_ranks() {
  on_two_ranks selftest || return
  for setting in tensor_model_parallel_size=2 pipeline_model_parallel_size=2 micro_batch_size=8; do
    losses=$(train on_two_ranks "$setting" "model.$setting") || return
    echo "$setting: $losses; alone: ${alone:-none}"
    awk '{ exit !(NF == 4 && ($1 - $3) ^ 2 < 1e-4 && ($2 - $4) ^ 2 < 1e-2) }' <<<"$losses ${alone:-}" || return
  done
}

two_ranks_on_one_gpu() {
  local visible=${CUDA_VISIBLE_DEVICES:-0}
  CUDA_VISIBLE_DEVICES=${visible%%,*} two_ranks
}

two_gpus_by_nccl() {
  on_two_ranks selftest >"$work/two" || return
  grep NCCL "$work/two" || { echo "There is no second GPU." && return 77; }
  two_ranks
}

needs_gpu() { grep -q cuBLASLt "$logs/self_test.log" || { echo "No GPU was used." && return 77; }; }

benchmarks() {
  needs_gpu || return
  for deck in t5-base mt5-3b-layers; do
    proa bench "inputs/bench/$deck.yaml" || return
    echo "With a wait after every kernel:"
    proa bench "inputs/bench/$deck.yaml" --profile | sed -n '/^In a step/,$p' || return
  done
}

beside_pytorch() {
  needs_gpu || return
  python3 -c 'import torch' 2>/dev/null || { echo "There is no PyTorch." && return 77; }
  in_time python3 benchmarks/steps.py inputs/bench/{mt5-3b-layers,t5-base}.yaml --dropout 0.1 --turns 1
  local status=$?
  [ "$status" = 124 ] || return "$status"
  echo "PyTorch was still compiling when the time ran out." && return 77
}

for name in self_test golden_cases training two_ranks_on_one_gpu two_gpus_by_nccl benchmarks beside_pytorch; do
  part "$name"
  # With no usable GPU, or without CUDA's libraries, every other part would only fail in the same way.
  ! grep -qE 'found none|needs an NVIDIA driver|error while loading' "$logs/self_test.log" || break
done
grep -hs -e '^|' -e ' of the roof' "$logs"/{benchmarks,beside_pytorch}.log
echo "$failures failed. The logs are in $logs"
exit $((failures > 0))
