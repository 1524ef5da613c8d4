#!/usr/bin/env bash
# Usage: pack.sh BUILD_DIR. Run it as `make bundle`.
# Packs the program, Open MPI's launcher and all their libraries but NVIDIA's, for one node with no
# network. It expects Debian's Open MPI.
set -euo pipefail

build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/..")
name=proa-$("$build/proa" --version | sed -n '1s|proa ||p')-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
to=$work/$name
mkdir -p "$to"/{bin,libexec,lib/{system,openmpi,pmix},share/proa/tests/data}

mpi_path() { ompi_info --path "$1" --parsable | cut -d: -f3; }
cp "$build/proa" "$to/libexec/"
cp "$(command -v orterun)" "$to/libexec/mpirun"
strip "$to/libexec/proa"
for plugin in "$(mpi_path pkglibdir)"/mca_*.so; do
  # Those for network fabrics would bring their drivers' libraries along.
  [[ ${plugin##*/} =~ ucx|ofi|openib|psm|mtl_|pml_cm|flux|romio|monitoring|btl_sm ]] || cp "$plugin" "$to/lib/openmpi/"
done
cp "$(pkg-config --variable=libdir pmix)"/pmix/*.so "$to/lib/pmix/"
mkdir "$to/share/openmpi"
cp "$(mpi_path pkgdatadir)"/help-*.txt "$to/share/openmpi/"

mkdir "$to/share/licences"
ldd "$to"/libexec/* "$to"/lib/{openmpi,pmix}/*.so | grep -o '\s/[^ ]* (' | tr -d ' \t(' | sort -u |
  while read -r library; do
    case ${library##*/} in
      libcuda* | libcublas* | libnccl* | libnv*) continue ;;
      ld-linux*) cp "$library" "$to/lib/system/loader" ;;
      lib[cm].so* | libdl.* | librt.* | libpthread.* | libresolv.* | libutil.* | libstdc++.* | libgcc_s.*)
        cp "$library" "$to/lib/system/" ;;
      *) cp "$library" "$to/lib/" ;;
    esac
    package=$(dpkg -S "*/$(basename "$(realpath "$library")")" | head -n1 | cut -d: -f1)
    cp "/usr/share/doc/$package/copyright" "$to/share/licences/$package"
  done
# NVIDIA's libraries may ask for these parts of the C library, which must match the rest.
for part in libdl.so.2 librt.so.1 libpthread.so.0 libutil.so.1; do
  cp "$(cc -print-file-name="$part")" "$to/lib/system/"
done
getconf GNU_LIBC_VERSION >"$to/lib/system/version"

cp "$root/bundle/launch.sh" "$to/bin/proa"
ln -s proa "$to/bin/mpirun"
cp "$root/bundle/check.sh" "$to/"
cp -r "$root"/{README.md,docs,inputs,jobscripts} "$to/share/proa/"
mkdir "$to/share/proa/benchmarks"
cp "$root"/benchmarks/*.py "$to/share/proa/benchmarks/"
cp -r "$root"/tests/data/{README.md,model,tiny.model,train.en,train.de} "$to/share/proa/tests/data/"

tar -C "$work" -c "$name" | xz --threads=0 >"$build/$name.tar.xz"
du -h --apparent-size "$build/$name.tar.xz"
