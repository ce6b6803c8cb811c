#!/usr/bin/env bats
# What is written replaces nothing that it should not, and a failure leaves what was there.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq, and bats sets stderr.
load common

TABLE='name,flops,bytes,time\n/encoder/layer.0/MatMul,2e9,1e9,3ms\n'

@test "a picture's script and data give way to an input and to another's files" {
    printf '%b' "$TABLE" | tee x.dat >kept
    echo 'plot sin(x)' >y.gp
    roofline plot h100 x.dat -o x.svg
    run roofline plot h100 -o y.svg
    has "$output" "y.gp is not roofline's to replace"
    well_formed x.svg y.svg
    cmp x.dat kept
    [ "$(cat y.gp)" = 'plot sin(x)' ]
    roofline plot h100 -o z.svg
    roofline plot h200 -o z.svg
    grep -q H200 z.gp
}

@test "a folder's documents replace only our own, and no flag's file replaces an input" {
    printf '%b' "$TABLE" >in.csv
    roofline import in.csv -o out
    roofline import in.csv -o out
    refuses 'also an input' import out -o out
    echo '{"accuracy": 0.9}' >out/results.json
    refuses 'did not write out/results.json' import in.csv -o out
    roofline import h100 -o m.json
    refuses 'also an input' import in.csv --machine m.json -o m.json
    refuses 'also an input' trace --record in.csv -- cat in.csv
}

@test "links are followed, pipes are left, and a dash is no file" {
    echo old >target.svg
    chmod 600 target.svg
    ln -s target.svg link.svg
    roofline plot h100 -o link.svg
    [ -L link.svg ]
    [ "$(stat -c %a target.svg)" = 600 ]
    well_formed target.svg
    mkfifo pipe.json
    refuses 'not an ordinary file' import h100 -o pipe.json
    run roofline report h100 --markdown -o -
    has "$output" H100
    refuses 'standard output' plot h100 -o -
    [ ! -e ./- ]
}

@test "a write that fails is a failure, and leaves the old file" {
    for name in x.svg x.png x.pdf x.json x.html; do
        echo old >$name
        run bash -c "trap '' XFSZ; ulimit -f 12; exec '$ROOFLINE' import h100 -o $name"
        [ "$status" -eq 1 ]
        [ "$(cat $name)" = old ]
    done
}

@test "users' text stays text, whatever the fonts and gnuplot's settings" {
    printf '%b' "$TABLE" 'red\xC2\x9B31m,1,1,1s\n' >in.csv
    run roofline report h100 in.csv --markdown
    has "${output//\\/}" /encoder/layer.0/MatMul
    [[ $output != *$'\xC2\x9B'* ]]
    printf 'name,flops,bytes,time\na,1,1,3\033[31mxs\n' >bad.csv
    refuses 'row 2: time' import bad.csv
    [[ $stderr != *$'\033'* ]]
    command -v gnuplot || skip 'gnuplot is not installed'
    GNUTERM=aqua roofline plot h100 --point $'\U0010FFF0,2e9,1GB,3ms' -o pictures
    grep -q $'\xF4\x8F\xBF\xB0' pictures/roofline.svg
    grep -q □ pictures/roofline.gp
}

@test "a workload's fault has its line, after comments too" {
    while IFS='|' read -r words last; do
        printf "# one\n# two\ninput a {}\noutput b {}\nbody = 'b[i] = a[i]'\n%s\n# end\n" "$last" >x.conf
        refuses "$words" run x.conf --predict --machine h100
    done <<'END'
line 6: no such option 'bodi'|bodi = 1
line 6: dtype: 'f33'|dtype = f33
line 6: n: |n = "many"
line 6: body is given twice|body = 'b[i] = 2'
END
}

@test "a recording may be compressed, and an interrupted --cpu is no success" {
    roofline trace --machine h100 --record x.rec -- true
    gzip x.rec
    answers import x.rec.gz
    result '.profile.wall_s > 0'
    run roofline trace --machine h100 --cpu 'kill -TERM $PPID; sleep 5' -- true
    [ "$status" -gt 128 ]
}
