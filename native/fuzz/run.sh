#!/bin/sh
# Builds the fuzzers in FOLDER and runs each in turn, starting from corpus/. New inputs stay in
# FOLDER/inputs/ for the next run. The first finding ends the run, and goes to FOLDER/findings/.
#
#     native/fuzz/run.sh build/fuzz -max_total_time=150
#
# Needs cmake, clang with its run-time libraries, and OpenSSL's headers.
set -eu

if [ $# -lt 2 ]; then
    echo "Usage: $0 FOLDER LIBFUZZER_OPTION...  (end each run with -runs or -max_total_time)" >&2
    exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p -- "$1"
folder=$(cd -- "$1" && pwd)
shift

cmake -S "$here/.." -B "$folder" --log-level=WARNING -DCMAKE_C_COMPILER=clang -DPQOTA_FUZZ=ON \
    -DPQOTA_PYTHON=OFF >&2
for corpus in "$here"/corpus/*; do
    target=${corpus##*/}
    cmake --build "$folder" --target "fuzz_$target" >&2
    mkdir -p "$folder/inputs/$target" "$folder/findings"
    # The longest input is an ML-DSA-87 key and signature, or a package with two signatures.
    "$folder/fuzz/fuzz_$target" -max_len=10000 -timeout=20 \
        -artifact_prefix="$folder/findings/$target-" "$@" "$folder/inputs/$target" "$corpus"
done
