#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq, and bats sets stderr.
load common
load traced

has_its_steps() {
    result '.profile.regions | length == 1 and (.[0] | .steps + (.warm_up_steps // 0) == 40 and .step_is_in_source)'
}

@test "the step is the outermost loop in the source that recurs often enough" {
    for case in repeats reads; do
        traces --all-steps --record "$case.rec" python3 "$TRACED/nested.py" "$case"
        has_its_steps
    done
    has "$(roofline import --machine h100 reads.rec)" 'inferred from the loops in its source'
}

@test "what runs under a condition makes no loop of its own" {
    traces --all-steps python3 "$TRACED/nested.py" logs
    has_its_steps
}

@test "a model's layers are no steps, and their range names no region" {
    needs_pytorch
    traces --all-steps "$PYTHON" "$TRACED/nested.py" layers
    has_its_steps
    result '.profile.regions[0].name == "the loop"'
    traces "$PYTHON" "$TRACED/nested.py" one_pass
    result '.profile.regions // [] | length == 0'
}
