#!/usr/bin/env bash
# Usage: install-packages.sh build|test|extras|lint|deb|slurm|hosts|sanitize...
# Installs the Debian packages that are missing, and says so. Where it cannot, it lists them and
# lets the build try with what there is, such as modules. PROA_INSTALL=no turns it off.
set -euo pipefail

[ "${PROA_INSTALL:-yes}" != no ] || exit 0
wanted=()
for group in "$@"; do
  case $group in
    build) wanted+=(g++ cmake ninja-build ccache pkg-config python3 xz-utils openmpi-bin
      libopenmpi-dev libhdf5-openmpi-dev libdnnl-dev libyaml-cpp-dev nlohmann-json3-dev zlib1g-dev
      libzstd-dev libsentencepiece-dev libicu-dev libboost-program-options-dev libfmt-dev
      libarchive-dev libcsv-dev libexpat1-dev) ;;
    test) wanted+=(libgtest-dev libgmock-dev librapidcheck-dev python3-venv ca-certificates hdf5-tools) ;;
    extras) wanted+=(chromium qemu-user) ;;
    lint) wanted+=(clang-format clang-tidy libomp-dev shellcheck git) ;;
    slurm) wanted+=(slurmctld slurmd slurm-client munge) ;;
    deb) wanted+=(dpkg-dev file) ;;
    hosts) wanted+=(iproute2) ;;
    sanitize) wanted+=(clang libclang-rt-dev libomp-dev llvm) ;;
    *) echo "unknown group: $group" >&2 && exit 2 ;;
  esac
done

if ! command -v dpkg-query >/dev/null; then
  echo "proa needs what Debian calls: ${wanted[*]}" >&2
  echo "It also needs Kokkos 3.4 or later. Install these, or load them as modules." >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if [ "$(id -u)" -ne 0 ]; then
  if ! command -v sudo >/dev/null || ! sudo -v; then
    echo "These packages are missing, and installing them needs root: ${missing[*]}" >&2
    exit 0
  fi
  as_root=(sudo "${as_root[@]}")
fi
echo "Installing: ${missing[*]}" >&2
"${as_root[@]}" apt-get -qq update || echo "Some package lists did not update; trying anyway." >&2
"${as_root[@]}" apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
