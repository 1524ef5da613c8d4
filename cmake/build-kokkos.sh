#!/usr/bin/env bash
# Usage: build-kokkos.sh openmp|cuda PREFIX
# Debian 12's own Kokkos has the Serial back end only, so this builds the same source with the
# back end we need. It runs only where no usable Kokkos is installed, and needs no root.
set -euo pipefail

backend=$1
prefix=$2
here=$(cd "$(dirname "$0")" && pwd)
[ ! -e "$prefix/complete" ] || exit 0

if ! command -v apt-get >/dev/null; then
  echo "proa needs Kokkos 3.4 or later with the $backend back end: install it and set Kokkos_ROOT." >&2
  exit 1
fi
echo "Building Kokkos ($backend) from Debian's source package into $prefix" >&2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache/archives/partial,sources}

# The machine's own package sources, as source lists in a private apt state.
for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
  case $list in
    *.list) [ ! -f "$list" ] || sed -nE 's/^deb +(.*(debian|ubuntu))/deb-src \1/p' "$list" >>"$work/sources/all.list" ;;
    *debian*.sources | *ubuntu*.sources) sed -E 's/^Types:.*/Types: deb-src/' "$list" >"$work/sources/${list##*/}" ;;
  esac
done
apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$work/sources"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")

options=(-DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_STANDARD=17 -DCMAKE_POSITION_INDEPENDENT_CODE=ON
  "-DCMAKE_INSTALL_PREFIX=$prefix")
if [ "$backend" = cuda ]; then
  options+=(-DKokkos_ENABLE_CUDA=ON -DKokkos_ENABLE_CUDA_LAMBDA=ON -DKokkos_ENABLE_SERIAL=ON
    -DKokkos_ARCH_AMPERE80=ON "-DCMAKE_CXX_COMPILER=$work/kokkos/bin/nvcc_wrapper"
    "-DCMAKE_CXX_FLAGS=-arch=sm_80 -DKOKKOS_CUDA_HALF_HPP_ -include $here/cuda13_compat.hpp")
  # Kokkos's compiler wrapper takes one architecture, so the second goes straight to nvcc. The
  # simulated GPU reads the PTX, which must therefore stay uncompressed.
  export NVCC_APPEND_FLAGS="-gencode=arch=compute_90,code=[sm_90,compute_90] --no-compress"
else
  options+=(-DKokkos_ENABLE_OPENMP=ON)
fi

# Kokkos 3.4 refuses a GPU that is newer than the code, although the driver can compile the PTX for
# it. It also shrinks the L1 cache for every team kernel, although ours use no shared memory.
patch_cuda_back_end() {
  sed -i 's/compiled_major != cudaProp.major || compiled_minor > cudaProp.minor/m_cudaArch > 100 * cudaProp.major + 10 * cudaProp.minor/
    s/cudaFuncCachePreferShared/cudaFuncCachePreferNone/' \
    kokkos/core/src/Cuda/Kokkos_Cuda_{Instance.cpp,KernelLaunch.hpp}
}

build() {
  cd "$work" &&
    "${apt[@]}" update &&
    "${apt[@]}" source --download-only trilinos &&
    tar -xf trilinos_*.orig.tar.* --strip-components=2 --wildcards '*/packages/kokkos/*' &&
    patch_cuda_back_end &&
    cmake -S kokkos -B build -G Ninja "${options[@]}" &&
    cmake --build build --target install
}
if ! build >"$work/log" 2>&1; then
  tail -n 30 "$work/log" >&2
  echo "Kokkos did not build. Install it another way (Spack, conda) and set Kokkos_ROOT." >&2
  exit 1
fi
touch "$prefix/complete"
