# shellcheck shell=bash
# What both demos need. They run from the project's root, with PROA naming the program.

corpus=runs/corpus

# Two ranks, with a few threads each: the models are too small to use more.
on_two_ranks() {
  local threads=$(($(nproc) / 2))
  OMP_NUM_THREADS=$((threads < 1 ? 1 : (threads > 4 ? 4 : threads))) \
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    mpirun -np 2 --oversubscribe --bind-to none "$PROA" "$@"
}

# LibreOffice's help (MPL-2.0), in English and German, as aligned paragraphs.
fetch_corpus() {
  [ ! -s "$corpus/all.de" ] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "The demo's text comes from Debian's libreoffice-help-en-us and libreoffice-help-de." >&2
    echo "On this system, give your own aligned files: make demo SRC=FILE TGT=FILE" >&2
    return 2
  fi
  echo "Downloading LibreOffice's help in English and German into $corpus" >&2
  mkdir -p "$corpus/download"/{lists/partial,cache/archives/partial}
  (
    cd "$corpus/download" || exit
    # Package lists of our own, which need no root and are never stale.
    apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache"
      -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update 2>/dev/null || true
    "${apt[@]}" download libreoffice-help-en-us libreoffice-help-de
    for package in ./*.deb; do dpkg-deb --extract "$package" .; done
  )
  python3 demo/help_corpus.py "$corpus/download/usr/share/libreoffice/help" "$corpus"
  rm -r "$corpus/download"
}
