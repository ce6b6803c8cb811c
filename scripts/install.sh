#!/bin/sh
# Copies the program, its manual and its completion below a prefix.
# Usage: install.sh PROGRAM PREFIX
set -eu
program=$1
prefix=$2
umask 022

install -D -m 755 "$program" "$prefix/bin/roofline"
install -D -m 644 scripts/completion.bash "$prefix/share/bash-completion/completions/roofline"
mkdir -p "$prefix/share/roofline" "$prefix/share/man/man1"
cp -R --no-preserve=mode README.md CHANGELOG.md docs configs examples "$prefix/share/roofline/"
scripts/man_page.sh "$program" >"$prefix/share/man/man1/roofline.1"
