#!/usr/bin/env bats
# What the released version stored still opens, and what it wrote is still written.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq and C, and bats sets stderr.
load common

# The paths to all values that are not null, with every index as [].
keys() {
    jq -r '[paths(. != null) | map(if type == "number" then "[]" else . end) | join(".")] | unique[]' "$@"
}

@test "files that earlier releases wrote open whole" {
    for document in "$FIXTURES"/v1/{machine,results,trace-results}.json "$FIXTURES"/v1/written/{explain,predict,sweep,trace,crash,ncu}.json \
        "$FIXTURES"/v2/*.json; do
        answers import "$document"
        jq -e --slurpfile kept "$document" '. as $now | $kept[0] | . as $before | all(paths(scalars); . as $path | ($now | getpath($path)) == ($before | getpath($path)))' <<<"$output"
    done
    answers run "$FIXTURES/v1/workload.conf" --predict --machine "$FIXTURES/v1/machine.json"
    result '.work.flops > 0 and any(.runs[]; .variant == "by-hand")'
}

@test "each command still writes every key that it wrote in version 1" {
    gzip -dc "$FIXTURES/recordings/pytorch-sync-in-loop.gz" >recording
    gzip -dc "$FIXTURES/recordings/cuda-crash.gz" >crash
    cp "$FIXTURES/ncu/metrics-long.csv" .
    while read -r -a words; do
        run --separate-stderr roofline "${words[@]:1}" --json
        lost=$(comm -23 <(keys "$FIXTURES/v1/written/${words[0]}.json" | sort) <(keys <<<"$output" | sort))
        [ -z "$lost" ] || { echo "${words[*]:1} no longer writes: $lost"; false; }
    done <<'END'
explain explain --machine h100 --op map -n 1e7 --in 2 --flops-per-element 2 --cpu-time 20ms --gpu-time 30ms
predict run madd --predict --machine h100
sweep run --expr out[i]=a[i]*2 --predict --machine h100 --sweep
trace import recording --machine h100
crash import crash --machine h100
ncu import metrics-long.csv --machine h100
compare compare h100 h200 --tolerance 5%
fleet compare h100 h100 h200
list list
END
}

@test "a recording of version 2 still gives every key and finding that its release gave" {
    for kept in "$FIXTURES"/v2/*.json; do
        xzcat "$FIXTURES/inside/$(basename "$kept" .json).xz" >recording
        answers import recording
        [ -z "$(comm -23 <(keys "$kept" | sort) <(keys <<<"$output" | sort))" ]
        result "[.findings[].id] | contains($(jq -c '[.results[0].findings[].id]' "$kept"))"
        roofline report "$kept" -o "$(basename "$kept" .json).html"
        answers compare "$kept" recording --tolerance 1%
    done
}
