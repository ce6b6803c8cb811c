#!/usr/bin/env bats
# Figures for print.
# shellcheck disable=SC2016,SC2154 # The tests quote jq, and bats sets stderr.
load common

VERSIONS=$BATS_TEST_DIRNAME/../../examples/versions.csv

plots() {
    roofline plot h100 --devices gpu "$@"
}

@test "a figure has the size, the type and the greys that were asked for" {
    command -v pdfinfo >/dev/null || skip 'Poppler is not installed'
    plots "$VERSIONS" --size 3.5x2.5in --font 'DejaVu Serif' -o f.pdf
    has "$(pdfinfo f.pdf)" '252 x 180 pts'
    has "$(pdffonts f.pdf)" DejaVuSerif
    plots "$VERSIONS" --size '2 in X 2in' --font-size 6pt -o f.png
    [ "$(od -An -tu1 -j18 -N2 f.png | xargs)" = '4 176' ] # 1,200 pixels
    plots "$VERSIONS" --size 8.5x6cm --greyscale --legend none -o f.svg
    well_formed f.svg
    grep -q 'width="85mm" height="60mm"' f.svg
    run -1 grep -P '"#(?!(..)\1\1")[0-9a-f]{6}"' f.svg
    run -1 grep Solver f.svg
    refuses '85x60mm' plot h100 --size 85x60
    refuses '85x60mm' plot h100 --size 85mm
    refuses 'use --font-size' plot h100 --size 40x30mm --font-size 10
    refuses 'only letters' plot h100 --font "x'; system 'touch oops"
    refuses 'top-left' plot h100 --legend middle
}

@test "series, versions, time and caches are drawn" {
    answers import "$VERSIONS"
    holds '.results[1] | .name == "stencil v2" and .point.series == "Solver" and .point.version_of == "stencil"'
    plots "$VERSIONS" --arrows --size-by-time -o f.svg
    [ "$(grep -c 'nohead front linewidth 1.1' f.gp)" -eq 9 ] # Three arrows of three strokes.
    [ "$(grep -oP 'with points.*pointtype \K\d+' f.gp | sort -u | wc -l)" -eq 4 ] # And the ridge.
    grep -q 'pointsize 3 ' f.gp
    printf 'name,GFLOP,GB,ms\nmine,2,1,3\n' >before.csv
    printf 'name;GFLOP;GB;ms;AI L1;Total L2 (MB);calls\nmine;2;0,2;1;0,25;8000;4\n' >after.csv
    answers import before.csv after.csv
    holds '[.results[].point | [.series, .l1_intensity, .l2_intensity]] == [["before", null, null], ["after", 0.25, 1]]'
    plots before.csv after.csv --point 'typed,2e9,1GB,3ms,gpu,l2=4GB,series=Mine' --arrows -o f.svg
    [ "$(grep -c 'nohead front linewidth 1.1' f.gp)" -eq 3 ]
    for words in 'before (imported)' 'Mine (as typed)' 'at L1' 'at L2' 'L2 7.97 TB/s'; do grep -qF "$words" f.svg; done
}

@test "an arrow says how much faster a version is, and the two regions are named" {
    plots "$VERSIONS" --arrows --size 170x100mm --legend below -o f.svg
    for words in '>4.2x<' '>9.5x<' memory-bound compute-bound; do grep -qF "$words" f.svg; done
    printf 'name,GFLOP,GB,ms\nworse,2,1,1\nworse,2,4,30\nlarger,20,1,10\nlarger,9000,10,200\n' >sizes.csv
    plots sizes.csv --arrows --size 170x100mm -o f.svg
    [ "$(grep -oP '>\K[0-9.]+x( slower)?(?=<)' f.svg)" = '30x slower' ]
    # With two devices there are two ridges, and a terminal lists the roofs alone.
    roofline plot h100 -o both.svg
    run -1 grep -e -bound both.svg
    [[ $(plots "$VERSIONS" --terminal) != *-bound* ]]
}

@test "names in other scripts reach a PDF" {
    command -v pdftotext >/dev/null && fc-list -q :lang=ko || skip 'Poppler or Noto is not installed'
    plots --point '行列積,2e12,10GB,90ms' --point '행렬,2e9,1GB,3ms' --point 'Ядро,2e9,1GB,30ms' --size 85x60mm -o f.pdf
    for name in 行列積 행렬 Ядро; do has "$(pdftotext f.pdf -)" "$name"; done
}

@test "a kernel is judged against the memory's rate for its own mix" {
    for case in 'map --in 2:dram-triad' 'map:dram-copy' 'reduce:dram-read'; do
        # shellcheck disable=SC2086 # The words are meant to be split.
        answers explain --op ${case%:*} -n 1e9 --resident --gpu-time 9ms --machine h100
        rate=$(jq ".devices[1].ceilings[] | select(.id == \"${case#*:}\").value" "$BATS_TEST_DIRNAME/../../configs/machines/h100.json")
        result ".standing.roof == \"dram\" and (.work.bytes / .standing.roof_s | near($rate; 1e-6))"
    done
}
