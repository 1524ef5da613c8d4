#!/usr/bin/env bash
# Usage: install-peer.sh DIR. Installs PyTorch and transformers there, for the benchmarks.
set -euo pipefail

folder=$1
echo "Installing PyTorch and transformers into $folder" >&2
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -z "$conda" ]; then
  echo "With no micromamba, mamba or conda, this is pip's build: large, and slow on AMD." >&2
  python3 -m venv --clear "$folder"
  "$folder/bin/python" -m pip install --quiet 'torch==2.13.*' transformers sentencepiece
  exit 0
fi

# The peer gets whichever library is faster here: MKL holds back on other makers' processors.
if grep -q GenuineIntel /proc/cpuinfo; then
  build=('pytorch=2.13=cpu_mkl*')
else
  build=('pytorch=2.13=cpu_generic*' 'libblas=*=*openblas')
fi
"$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
  python=3.11 "${build[@]}" transformers sentencepiece
