#!/usr/bin/env bats
# What is shared holds nothing private, and what the user made is not replaced.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq, and bats sets stderr.

load common
load traced

@test "a program's folders, arguments and environment reach no page, picture, script or CSV" {
    needs_tracer
    mkdir 'SECRET folder'
    sed 's|  # <- relax|; key = "hf_SECRET0123456789", "/data/SECRET set/in.dat"  # from ~/SECRET work/a.py|' \
        "$TRACED/program.py" >'SECRET folder/train.py'
    roofline trace --machine h100 --record kept -o out env KEY=SECRET python3 "$PWD/SECRET folder/train.py" host_bound \
        --token=SECRET -i/home/SECRET/in.dat SECRET.py
    roofline profile --machine h100 -o profiled sh -c true SECRET
    for input in kept profiled/results.json; do
        for form in md csv html; do roofline report h100 $input -o "out/${input%/*}.$form"; done
        roofline plot $input --machine h100 -o "pictures-${input%/*}"
        roofline compare $input $input --csv >>out/compared.csv
    done
    run -1 grep -rl SECRET out profiled pictures-* --exclude=results.json
    has "$(cat out/report.html)" 'python3 train.py'
    has "$(roofline report kept --markdown --keep-paths)" --token=SECRET
}

@test "a file that the program writes under the name of one of ours is kept" {
    run -0 roofline trace --machine h100 -o out --record kept --timeline events.json \
        sh -c 'for name in out/results.json out/report.html kept events.json; do echo mine >$name; done'
    [ "$(cat out/results.json out/report.html kept events.json | xargs)" = 'mine mine mine mine' ]
    has "$output" 'the report is in out/roofline-report.html'
    answers import out/roofline-results.json roofline-kept
    holds '.results | length == 2'
}

@test "an input is spared wherever it stands in the command" {
    echo mine >run.json
    for word in --config=run.json -crun.json @run.json a.json,run.json 'cat <run.json; true'; do
        refuses 'also an input' trace -o run.json true "$word"
    done
    # shellcheck disable=SC2094 # That is what is refused.
    refuses 'also an input' trace -o run.json true <run.json
    [ "$(cat run.json)" = mine ]
}

@test "a default name never replaces a file of the user's" {
    mkdir roofline-out
    echo mine | tee report.html roofline.svg >roofline-out/compare.svg
    refuses "not roofline's to replace" report h100
    refuses "not roofline's to replace" plot h100
    ends 0 "not roofline's to replace" compare h100 h200
    [ "$(cat report.html roofline.svg roofline-out/compare.svg | xargs)" = 'mine mine mine' ]
    roofline plot h100 -o roofline.svg
    roofline plot h200
    echo '<!-- mine -->' >>roofline.svg
    refuses "not roofline's to replace" plot h100
}

@test "a comparison's CSV names machines without their folders" {
    mkdir SECRET
    roofline import h100 -o SECRET/a.json
    [[ $(roofline compare h100 "$PWD/SECRET/a.json" --csv) == *'"a",'* ]]
    has "$(roofline compare h100 SECRET/a.json --csv --keep-paths)" SECRET/a.json
}

@test "edits to a picture's files are kept, and an unedited picture is drawn again" {
    roofline plot h100 -o figure.svg
    ends 0 '' plot h200 -o figure.png
    [ -z "$stderr" ]
    sed -i 's/^reset/reset # mine/' figure.gp
    ends 0 'may have been edited' plot h100 -o figure.svg
    grep -q mine figure.gp
    roofline plot h100 -o all
    echo '<!-- mine -->' >>all/roofline.svg
    ends 0 'kept in all/edited-roofline-1' plot h200 -o all
    grep -q mine all/edited-roofline-1/roofline.svg
    grep -q H200 all/roofline.svg
    [ "$(find all -name 'edited-*' | wc -l)" -eq 1 ]
}

@test "any quotes and brackets in a name stay text in a picture" {
    names=("'start" "f''(x)" 'a[b[i]]>0' "it's \`touch ran\` \"so\" \\n @x 1'2")
    for name in "${names[@]}"; do
        roofline plot h100 --point "$name,2e9,1GB,3ms" --title "$name" -o name.svg
        python3 -c 'import sys, xml.etree.ElementTree as E
assert sys.argv[1] in "".join(E.parse("name.svg").getroot().itertext()).replace("\u200b", "")' "$name"
    done
    [ ! -e ran ]
}

long_table() {
    awk 'BEGIN { print "name,flops,bytes,time_ms,device"; for (k = 0; k < 200000; k++) printf "k%d,%de7,%de6,3,gpu\n", k, k + 1, k % 4001 + 1 }' >long.csv
}

@test "Ctrl-C and a lack of memory end a long import, with a message and no litter" {
    long_table
    # ASan reserves more addresses than this limit allows.
    run -1 bash -c 'ulimit -v 300000; "${UNSANITIZED:-$ROOFLINE}" import long.csv --machine h100 -o out'
    has "$output" 'out of memory'
    env --default-signal=INT "$ROOFLINE" import long.csv --machine h100 -o out >printed 2>told 3>&- &
    until [ -n "$(ls -A out 2>/dev/null)" ]; do kill -0 $!; sleep 0.02; done
    kill -INT $!
    wait $! || has "$(cat told)" interrupted
    [ -z "$(find out tmp -mindepth 1)" ]
}

@test "a caret that may mean a power is refused" {
    for body in 'a[i]^2 + b[i]^2' 'a[i] ^ b[i]' '2^a[i]' '(int)a[i] ^ 0.5'; do
        refuses 'powf(x, y)' run --predict --machine h100 --expr "out[i] = $body"
    done
    answers run --predict --machine h100 --expr 'out[i] = (i ^ 0x2) + a[i]'
}
