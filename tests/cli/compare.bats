#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq and C, and bats sets stderr.
load common

# node FILE [DEVICE ID CHANGE]: a copy of the fixture, in which one ceiling goes through a jq filter.
node() {
    mkdir -p "$(dirname "$1")"
    jq "(.devices[] | select(.id == \"${2:-}\") | .ceilings[] | select(.id == \"${3:-}\")) |= (${4:-.})" "$FIXTURES/v1/machine.json" >"$1"
}

@test "two machines give ratios and an overlay" {
    node a.json
    node b.json gpu0 dram '.value *= 0.8'
    run roofline compare a.json b.json
    [ "$status" -eq 0 ]
    has "$output" '0.800 ±'
    grep -q 'a GPU DRAM' roofline-out/compare.svg
    grep -q 'b GPU DRAM' roofline-out/compare.svg
    answers compare a.json b.json
    holds '[.ceilings[] | select(.standing != "same") | [.device, .id, .standing]] == [["gpu0", "dram", "lower"]]'
}

@test "a tolerance fails what falls short by more than it and the spread" {
    node a.json gpu0 dram '.spread = 0'
    while read -r wanted change; do
        node b.json gpu0 dram "$change"
        run roofline compare a.json b.json --tolerance 5% --csv
        [ "$status" -eq "$wanted" ] || { echo "$change: $status"; false; }
    done <<'END'
0 .value *= 0.96 | .spread = 0
3 .value *= 0.94 | .spread = 0
0 .value *= 0.94 | .spread = 0.03
3 .value *= 0.80 | .spread = 0.10
0 .value *= 2
3 .id = "renamed"
END
    jq 'del(.devices[1])' a.json >no-gpu.json
    ends 3 'missing or short' compare a.json no-gpu.json --tolerance 5%
    answers compare no-gpu.json a.json --tolerance 5%
    refuses 'percent sign' compare a.json a.json --tolerance 0.05
    refuses 'at least two' compare a.json
}

@test "every GPU is held to a reference that has one" {
    node a.json
    jq '.devices += [.devices[1] | .id = "gpu1" | (.ceilings[] | select(.id == "fp64").value) /= 2]' a.json >b.json
    run --separate-stderr roofline compare a.json b.json --tolerance 5% --json
    [ "$status" -eq 3 ]
    holds '[.ceilings[] | select(.standing == "short") | [.device, .id]] == [["gpu1", "fp64"]]'
    jq 'del(.devices[2].ceilings[] | select(.id == "fp64"))' b.json >c.json
    answers compare a.json c.json
    holds '[.ceilings[] | select(.standing == "missing") | [.device, .id]] == [["gpu1", "fp64"]]'
    jq 'del(.devices[1])' c.json >alone.json
    ends 3 '1 ceiling is' compare a.json alone.json --devices gpu1 --tolerance 5%
}

@test "--devices chooses what is judged" {
    node a.json
    node cpu/b.json cpu dram '.value /= 2'
    node gpu/b.json gpu0 dram '.value /= 2'
    node link/b.json gpu0 h2d-pinned '.value /= 2'
    for slow in cpu gpu link; do
        for asked in cpu gpu link; do
            wanted=$([ $slow = $asked ] && echo 3 || echo 0)
            run roofline compare a.json $slow/b.json --devices $asked --tolerance 5%
            [ "$status" -eq "$wanted" ] || { echo "pair, $slow, $asked: $status"; false; }
            run roofline compare a.json a.json $slow --devices $asked --tolerance 5%
            [ "$status" -eq "$wanted" ] || { echo "fleet, $slow, $asked: $status"; false; }
        done
    done
    ends 3 '1 ceiling is' compare a.json link/b.json --devices 'GPU, link' --tolerance 5%

    jq '.devices += [.devices[1] | .id = "gpu1" | (.ceilings[] | select(.id == "fp64").value) /= 2]' a.json >two.json
    ends 3 '1 ceiling is' compare a.json two.json --devices gpu --tolerance 5%
    ends 3 '1 ceiling is' compare a.json two.json --devices gpu1 --tolerance 5%
    answers compare a.json two.json --devices gpu0 --tolerance 5%
    holds '[.ceilings[].device] | unique == ["gpu0"]'

    jq 'del(.devices[1])' a.json >no-gpu.json
    ends 3 'missing or short' compare a.json no-gpu.json --devices gpu --tolerance 5%
    refuses "has a 'gup'" compare a.json a.json gpu --devices gup,cpu --tolerance 5%
    refuses "has a ''" compare a.json a.json gpu --devices , --tolerance 5%
}

@test "a fleet is grouped by hardware, and its outliers are named" {
    for i in 1 2 3 4 5 6; do node "nodes/n$i.json" gpu0 dram ".value *= 1 + $i / 500"; done
    node nodes/slow.json gpu0 h2d-pinned '.value /= 2'
    jq '.devices[1].name = "Other"' nodes/n1.json >nodes/other.json
    cp "$FIXTURES/v1/results.json" nodes/
    answers compare nodes
    holds '[.groups[].machines | length] == [7, 1]'
    holds '[.groups[].outliers[] | [.machine, .id, .ratio]] | length == 1 and .[0][:2] == ["nodes/slow.json", "h2d-pinned"] and (.[0][2] | near(0.5; 1e-6))'
    ends 3 '1 ceiling is' compare nodes --tolerance 5%
    head -c 500 nodes/n1.json >nodes/cut.json
    refuses 'nodes/cut.json' compare nodes
    has "$output" nodes/slow.json
}

@test "jobs that share a folder keep to their CPUs and leave whole files" {
    for i in 1 2 3 4; do
        SLURM_JOB_ID=1 SLURM_CPUS_PER_TASK=1 roofline measure "${BRIEF[@]}" -o 'nodes/%h.json' >/dev/null &
    done
    wait
    [ "$(ls -A nodes)" = "$(hostname).json" ]
    holds '.devices[0].threads == 1' "nodes/$(hostname).json"
    answers import "$XDG_CACHE_HOME"/roofline/*
}

@test "a GPU that Slurm has not granted is left alone" {
    with_fake_driver
    unset CUDA_VISIBLE_DEVICES
    SLURM_JOB_ID=1 answers measure "${BRIEF[@]}" --only fork-join,start
    holds '[.devices[].id] == ["cpu"] and (.no_gpu_reason | contains("Slurm granted this job none"))'
}
