#!/usr/bin/env bash
# `make demo-t5`: pre-trains T5 on a blend of English and German, then has it fill in gaps.
set -euo pipefail
# shellcheck source=demo/common.sh
source demo/common.sh

run=runs/demo-t5
fetch_corpus
if [ ! -e "$run/data/de.idx" ]; then
  mkdir -p "$run/data"
  "$PROA" tokenizer --input "$corpus"/all.{en,de} --vocab-size 2000 --output "$run/data/pieces.model"
  for language in en de; do
    "$PROA" prepare --input "$corpus/all.$language" --tokenizer "$run/data/pieces.model" \
      --output "$run/data/$language"
  done
fi

on_two_ranks train inputs/demo-t5.yaml "data=$run/data" "exp_manager.explicit_log_dir=$run"

echo
echo "Filling in gaps:"
for prompt in "Select the text that you <extra_id_0> to format." \
  "Klicken Sie <extra_id_0> die Schaltfläche."; do
  printf '\n  %s\n  %s\n' "$prompt" "$("$PROA" generate "$run" <<<"$prompt" 2>/dev/null)"
done
echo
echo "See the loss:  make plot RUN=$run"
