#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq and C, and bats sets stderr.
load common

@test "with no GPU, the main job measures the CPU, predicts the GPU and draws it all" {
    run roofline "${BRIEF[@]}"
    [ "$status" -eq 0 ]
    has "$output" 'No GPU was measured'
    has "$output" "predicted for the bundled \`h100\`"
    has "$output" 'timers: clock() reads'
    cd roofline-out
    holds '.format == "roofline-machine" and .version == 1 and .source == "measured" and [.devices[].id] == ["cpu"]' machine.json
    holds '.devices[0] | all(ceiling("fp64"), ceiling("fp32"), ceiling("l1"), ceiling("dram"); .value > 0 and .spread >= 0 and .method != "")' machine.json
    holds '.devices[0] | all(.skipped[]?; .absent)' machine.json
    holds '[.results[].name] == ["square", "norm1", "transcendental", "madd"]' results.json
    holds 'all(.results[]; .winner and .work.source == "counted" and (variant("all-cores") | .time_s > 0 and (.mismatch | not)))' results.json
    holds 'all(.results[]; variant("pageable") | .time_s == null and .predicted_s > 0 and .source == "predicted")' results.json
    holds '.results[2] | (.resized | contains("to fit in")) and .steps[0].mismatch' results.json
    for picture in roofline roofline-cpu roofline-gpu transfers phases waterfall-square; do
        well_formed "$picture.svg"
        [ "$(head -c 4 "$picture.png" | tail -c 3)" = PNG ]
        [ "$(head -c 4 "$picture.pdf")" = %PDF ]
    done
    grep -q 'GPU with copies, predicted' roofline.svg
    [ -z "$(find . ../tmp -mindepth 1 -type d)" ]
}

@test "without gnuplot there are SVG pictures and the report, and the rest can be drawn later" {
    local path=$PATH
    without gnuplot
    answers "${BRIEF[@]}" -o out
    has "$stderr" 'gnuplot *.gp'
    holds '.format == "roofline-result"'
    PATH=$path
    well_formed out/{roofline,roofline-cpu,phases,waterfall-square}.svg
    grep -q 'GPU with copies, predicted' out/roofline.svg out/report.html
    [ ! -e out/roofline.png ]
    (cd out && gnuplot ./*.gp)
    [ -s out/roofline.png ]
}

@test "without a compiler, the workloads are predicted and the machine is still measured" {
    without cc
    answers "${BRIEF[@]}" -o out
    holds 'all(.results[]; .winner and .cpu.source == "predicted" and any(.notes[].text; contains("install GCC")))'
    holds '.devices[0] | ceiling("dram").value > 0' out/machine.json
    ends 1 'install GCC' run --expr 'out[i] = a[i]' --predict
    ends 1 'install GCC' run madd --set madds=2 --predict
}

@test "the counts that are kept for want of a compiler are those that counting gives" {
    local path=$PATH
    without cc
    local bare=$PATH
    PATH=$path
    for name in $(roofline list workloads --json | jq -r '.workloads[].name'); do
        roofline run "$name" --predict --machine h100 -n 1000 --json >counted.json
        PATH=$bare answers run "$name" --predict --machine h100 -n 1000
        jq -s '[.[].results[0]]' counted.json - <<<"$output" >both.json
        holds '.[0] as $counted | .[1] | (.work.flops | near($counted.work.flops; 0.01)) and (.work.bytes | near($counted.work.bytes; 0.1))
               and (variant("pageable").predicted_s | near($counted | variant("pageable").predicted_s; 0.1))' both.json
    done
}

@test "Ctrl-C gives one message and leaves earlier output as it was" {
    mkdir out
    cp "$FIXTURES/v1/machine.json" out
    env --default-signal=INT setsid "$ROOFLINE" -o out >printed 2>&1 3>&- &
    # Its first child is a probe.
    timeout 60 sh -c "until pgrep -P $! >/dev/null; do sleep 0.02; done"
    kill -INT -- -$!
    status=0
    wait $! || status=$?
    [ "$status" -eq 130 ]
    [ "$(cat printed)" = 'roofline: interrupted; earlier output is as it was' ]
    [ "$(ls -A out)" = machine.json ]
    cmp "$FIXTURES/v1/machine.json" out/machine.json
}

@test "a bad flag, config or folder is refused before anything is measured" {
    refuses "'--quik' is not an option" --quik
    refuses "'mesure' is not a command" mesure
    refuses '-o needs a value' -o
    refuses '--threads' --threads 0
    refuses '--quick contradicts --full' --quick --full
    echo 'sample-time = 5' >bad.conf
    refuses "bad.conf: line 1: sample-time: '5' has no unit" --config bad.conf
    refuses missing.conf --config missing.conf
    touch file
    ends 1 file/out -o file/out
    [ ! -e roofline-out ]
}

@test "every command has help" {
    run -0 roofline --help
    for command in $(roofline --help | sed -n 's/^  roofline \([a-z]*\) .*/\1/p'); do
        run -0 roofline "$command" --help
        has "$output" "Usage: roofline $command"
    done
    has "$output" 'roofline doctor'
}
