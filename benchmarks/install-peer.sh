#!/usr/bin/env bash
# Usage: install-peer.sh DIR. Installs PyTorch, transformers and CTranslate2 there, for the benchmarks and
# the tests beside them.
set -euo pipefail

folder=$1
from_pip=(accelerate ctranslate2 h5py protobuf pytest pytest-xdist rouge-score sacrebleu sacremoses scikit-learn scipy)
echo "Installing PyTorch, transformers and CTranslate2 into $folder" >&2
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -z "$conda" ]; then
  echo "With no micromamba, mamba or conda, this is pip's build: large, and slow on AMD." >&2
  python3 -m venv --clear "$folder"
  "$folder/bin/python" -m pip install --quiet 'torch==2.13.*' transformers sentencepiece "${from_pip[@]}"
  exit 0
fi

# The peer gets whichever library is faster here: MKL holds back on other makers' processors.
if grep -q GenuineIntel /proc/cpuinfo; then
  build=('pytorch=2.13=cpu_mkl*')
else
  build=('pytorch=2.13=cpu_generic*' 'libblas=*=*openblas')
fi
"$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
  python=3.11 pip "${build[@]}" transformers sentencepiece
"$folder/bin/python" -m pip install --quiet "${from_pip[@]}"
