#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq, and bats sets stderr.
load common
load traced

# counts LOOP SHARE: that loop has the steps that the program wrote down, within this share.
counts() {
    result ".profile.regions[$1] | .steps + (.warm_up_steps // 0) | near($(jq ".[$1].steps" truth.json); $2)"
}

has_lulls() {
    result '.profile.regions[0] | .bursts.recorded_steps > 0 and .bursts.recorded_steps < .steps'
}

@test "the steps of a long run are counted where they are not recorded" {
    traces python3 "$TRACED/long.py" steady
    result '.profile.regions | length == 1'
    counts 0 0.001
    has_lulls
    result '.profile | ([.once[], .loop[]] | add) as $sum | .wall_s | near($sum; 0.001)'
    result 'any(.notes[].text; contains("--all-steps"))'
}

@test "a GPU that is behind the host changes no count" {
    traces python3 "$TRACED/long.py" queued
    result '.profile.regions | length == 1'
    counts 0 0.005
    has_lulls
}

@test "a pause in a lull counts once, and has its line" {
    traces python3 "$TRACED/long.py" pauses
    counts 0 0.001
    has_lulls
    result '.profile.regions[0].bursts.pauses >= 3'
    names '.profile.host_lines[0]' pause long.py body
}

@test "a loop that starts in a lull is recorded" {
    traces python3 "$TRACED/long.py" phases
    result '.profile.regions | length == 2'
    counts 0 0.02
    counts 1 0.02
}

@test "--all-steps records every launch" {
    traces --all-steps python3 "$TRACED/long.py" queued
    result ".profile | ([.kernels[].launches] | add) == 10 * $(jq '.[0].steps' truth.json) and all(.regions[]; .bursts.recorded_steps == null)"
}
