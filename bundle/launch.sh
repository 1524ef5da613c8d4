#!/usr/bin/env bash
# Starts the bundle's program of this script's name, with the bundle's libraries.
set -eu

bundle=$(dirname "$(dirname "$(readlink -f "$0")")")
program=$bundle/libexec/${0##*/}

# NVIDIA's libraries are the machine's: in the loader's path, a toolkit, or PyTorch's packages.
if [ -z "${PROA_LIBRARY_PATH:-}" ]; then
  PROA_LIBRARY_PATH=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:${CUDA_HOME:-/usr/local/cuda}/lib64
  PROA_LIBRARY_PATH+=$(python3 -Ic 'import nvidia, pathlib
print(*(f":{lib}" for top in nvidia.__path__ for lib in pathlib.Path(top).glob("*/lib")), sep="")' \
    2>/dev/null || true)
  export PROA_LIBRARY_PATH
fi

export OPAL_PREFIX=$bundle OPAL_PKGDATADIR=$bundle/share/openmpi
export OMPI_MCA_mca_base_component_path=$bundle/lib/openmpi
export PMIX_MCA_mca_base_component_path=$bundle/lib/pmix
export OMPI_MCA_plm=isolated OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none

# A newer C library on the machine serves us too, and its other libraries may need it.
ours=$(cat "$bundle/lib/system/version")
theirs=$(getconf GNU_LIBC_VERSION 2>/dev/null || true)
if [ "$(printf '%s\n' "$ours" "$theirs" | sort -V | tail -n1)" != "$ours" ] &&
  /sbin/ldconfig -p | grep -q 'libstdc++'; then
  LD_LIBRARY_PATH=$PROA_LIBRARY_PATH exec "$program" "$@"
fi
exec "$bundle/lib/system/loader" --library-path "$bundle/lib/system:$PROA_LIBRARY_PATH" "$program" "$@"
