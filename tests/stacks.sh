#!/usr/bin/env bash
# Usage: stacks.sh CACHE_DIR PYTHON MPI... Run it as `make test-stacks`.
# Builds proa with conda-forge's newest compiler and libraries, once for each MPI (openmpi or
# mpich), and runs the tests of layouts and resuming on each build.
set -euo pipefail
cache=$1
python=$2
command -v micromamba >/dev/null || { echo "test-stacks needs micromamba on the PATH" >&2 && exit 2; }

for mpi in "${@:3}"; do
  prefix=$cache/stack-$mpi
  build=build-$mpi
  # It is made afresh, so that it has today's versions. Kokkos stays the one that `make` uses.
  wanted=$(sed -n "/^dependencies:/,\$ s/^  - //p" environment.yml | grep -vxE 'kokkos|pip' | sed "s/openmpi/$mpi/")
  mapfile -t packages <<<"$wanted"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
  within=(micromamba run --prefix "$prefix")
  "${within[@]}" cmake -S . -B "$build" -G Ninja --log-level=WARNING --fresh -DPROA_KOKKOS_CACHE="$cache"
  "${within[@]}" cmake --build "$build" --target proa
  "$build/proa" --version
  # The tests of clusters use Open MPI's own options, and the unit tests are not built here.
  tests=(tests/e2e/test_{layouts,resume,saving,format_1}.py)
  [ "$mpi" != openmpi ] || tests+=(tests/e2e/test_{cluster,job_scripts,trained_tokenizers}.py)
  # MPICH spins while it waits, so far more ranks than cores would take far too long.
  [ "$mpi" != mpich ] || tests+=(-k "not 64_ranks and not pipeline4-data4")
  PATH="$prefix/bin:$PATH" PROA="$PWD/$build/proa" "$python" -m pytest "${tests[@]}" -m "not needs_unit_tests"
done
