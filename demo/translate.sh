#!/usr/bin/env bash
# `make demo`: trains a translation model on two ranks, then translates text that it never saw.
# SRC and TGT may name aligned files to use instead of LibreOffice's help.
set -euo pipefail
# shellcheck source=demo/common.sh
source demo/common.sh

if [ -n "${SRC:-}${TGT:-}" ]; then
  : "${SRC:?make demo needs both SRC and TGT}" "${TGT:?make demo needs both SRC and TGT}"
  # Other text is another run.
  run=runs/demo-$(cat -- "$SRC" "$TGT" | cksum | cut -d ' ' -f 1)
  python3 demo/hold_out.py -- "$SRC" "$TGT" "$run/text"
else
  run=runs/demo
  fetch_corpus
  python3 demo/hold_out.py --most-words 15 "$corpus/all.en" "$corpus/all.de" "$run/text"
fi

text=$run/text
on_two_ranks train inputs/demo.yaml "text=$text" "exp_manager.explicit_log_dir=$run"
on_two_ranks translate "$run" --input "$text/test.src" --output "$run/test.out"

echo
echo "Some held-out sentences:"
for line in 1 2 3 4 5 6; do
  printf '\n  source     %s\n  proa       %s\n  reference  %s\n' "$(sed -n "${line}p" "$text/test.src")" \
    "$(sed -n "${line}p" "$run/test.out")" "$(sed -n "${line}p" "$text/test.tgt")"
done
echo
"$PROA" score --hyp "$run/test.out" --ref "$text/test.tgt"
echo
echo "Try your own:  echo 'Click the Save button.' | ${PROA#"$PWD"/} translate $run"
echo "See the loss:  make plot RUN=$run"
