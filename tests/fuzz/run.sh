#!/usr/bin/env bash
# shellcheck disable=SC2016
# Usage: run.sh BUILD_DIR SECONDS [TARGET...]. Run it as `make fuzz`.
# Corpora grow in BUILD_DIR/fuzz. Once a finding is fixed, keep its input as a unit test.
set -euo pipefail

build=$(realpath "$1")
seconds=$2
cd "$(dirname "$0")/../.."
all=(deck overrides text tokenizer corpus safetensors pickle torch nemo hf glue)
targets=("${@:3}")
[ ${#targets[@]} -gt 0 ] || targets=("${all[@]}")

work=$build/fuzz
for target in "${all[@]}"; do mkdir -p "$work/$target"; done
both() { cat "$1" <(printf '<next file>') "$2"; }
cp inputs/*.yaml tests/data/format-1/deck.yaml "$work/deck/"
cp tests/data/model/mt5_flat/config.yaml "$work/deck/"
printf '%s\n' 'model.encoder={num_layers:2,activation:geglu}' '+model.data.data_prefix=[.5,a,1,"b c"]' \
  'name=${model.encoder.activation}' '~trainer' 'model.data.splits_string="9,1,0"' >"$work/overrides/seed"
printf '{"text": "a \\u00e9, b-1.5 &amp;"}\r\n\nplain\n' >"$work/text/plain"
gzip -n <"$work/text/plain" >"$work/text/gzip"
iconv -t UTF-16 <"$work/text/plain" >"$work/text/utf-16"
for file in tests/data/tokenizers/*/{tokenizer.json,vocab.txt}; do cp "$file" "$work/tokenizer/${file//\//-}"; done
both tests/data/tokenizers/bpe/{vocab.json,merges.txt} >"$work/tokenizer/gpt2"
for index in tests/data/indexed/*.idx; do both "$index" "${index%.idx}.bin" >"$work/corpus/${index##*/}"; done
cp tests/data/model/mt5_flat/batch.safetensors "$work/safetensors/"

cp tests/data/yttm/bpe.model "$work/tokenizer/yttm"
tar -xOf tests/data/nmt/tarred/parallel.batches.tokens.1024.2.tar --wildcards --occurrence=1 '*.pkl' >"$work/pickle/batch"
models=tests/data/exchange
for name in mt5 bart; do cp "$models/$name/pytorch_model.bin" "$work/torch/$name"; done
cp "$models"/*.nemo "$work/nemo/"
both "$models/bert/config.json" <(both "$models"/bert/{vocab.txt,model.safetensors}) >"$work/hf/bert"
both "$models/t5/config.json" <(both "$models"/t5/{spiece.model,model.safetensors}) >"$work/hf/t5"
printf 'mnli<next file>index\tsentence1\tsentence2\tgold_label\n0\t"a"""\tb, c\tneutral\n' >"$work/glue/mnli"

status=0
for target in "${targets[@]}"; do
  longest=32768
  [[ $target != @(torch|nemo|hf) ]] || longest=200000
  if PROA_FUZZ_TARGET=$target PROA_FUZZ_SCRATCH=$work/$target.scratch "$build/proa_fuzz" "$work/$target" \
    -max_total_time="$seconds" -timeout=20 -max_len="$longest" -artifact_prefix="$work/$target-" >"$work/$target.log" 2>&1; then
    echo "$target: $(grep '^Done' "$work/$target.log")"
  else
    echo "$target: FOUND something; see $work/$target.log"
    status=1
  fi
done
exit $status
