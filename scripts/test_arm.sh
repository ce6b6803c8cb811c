#!/bin/sh
# Cross-builds the NEON kernels and the tracer's observers for aarch64, and checks them under qemu-user.
# Usage: test_arm.sh FOLDER   It needs gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
set -eu
folder=$1

if ! command -v aarch64-linux-gnu-gcc >/dev/null || ! command -v qemu-aarch64 >/dev/null; then
    echo "This needs gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user."
    echo "0 passed, 0 failed, 1 skipped"
    exit 0
fi
mkdir -p "$folder"
flags="-std=c11 -D_GNU_SOURCE -Isrc -I. -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers"
for set in scalar portable neon; do
    # shellcheck disable=SC2086 # The flags are meant to be split.
    aarch64-linux-gnu-gcc $flags -ffp-contract=fast -fno-tree-vectorize -fno-builtin -fno-math-errno \
        -c "cpu/isa/$set.c" -o "$folder/$set.o"
done
# shellcheck disable=SC2086
aarch64-linux-gnu-gcc $flags -ffp-contract=off -static tests/arm/main.c tests/unit/isa_checks.c cpu/isa.c \
    src/core/encoding.c src/base/text.c "$folder/scalar.o" "$folder/portable.o" "$folder/neon.o" -lm -o "$folder/check"
# shellcheck disable=SC2086
aarch64-linux-gnu-gcc $flags -static tests/arm/convention.c src/agent/pytorch/convention.c -o "$folder/convention"
qemu-aarch64 "$folder/convention"
qemu-aarch64 "$folder/check"
