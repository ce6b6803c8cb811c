#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq and C, and bats sets stderr.
load common

@test "a probe runs alone, and the file is the document that --json prints" {
    answers measure "${BRIEF[@]}" --only fp32 -o new/m.json
    holds '[.devices[].ceilings[].id] | all(startswith("fp32")) and any(. == "fp32-1core")'
    [ "$output" = "$(cat new/m.json)" ]
}

@test "the portable fallback measures and checks its results" {
    ROOFLINE_ISA=portable answers measure "${BRIEF[@]}" --only cpu:fp64,cpu:l1
    holds '.devices[0] | .architecture == "portable" and .skipped == null and ceiling("l1").value > 0'
}

@test "taskset and OpenMP's variables limit the team" {
    local cpu
    cpu=$(sed -n 's/^Cpus_allowed_list:.*[^0-9]\([0-9]*\)$/\1/p' /proc/self/status)
    run -0 taskset -c "$cpu" "$ROOFLINE" measure "${BRIEF[@]}" --only fork-join --json
    holds '.devices[0].threads == 1'
    OMP_NUM_THREADS=1 answers measure "${BRIEF[@]}" --only fork-join
    holds '.devices[0].threads == 1'
    answers measure "${BRIEF[@]}" --only fork-join
    local cores
    cores=$(jq '.devices[0].threads' <<<"$output")
    OMP_PROC_BIND=true answers measure "${BRIEF[@]}" --only fork-join
    holds ".devices[0].threads == $cores"
    refuses 'is more than the' measure --threads 2000
}

@test "the sweep over threads is drawn" {
    answers measure "${BRIEF[@]}" --only threads -o m.json
    run -0 roofline plot m.json -o pictures
    well_formed pictures/threads.svg
}

@test "asking for a GPU alone fails where there is none" {
    ends 1 'there is no GPU to measure' measure --only gpu
    refuses "'dramm' is not cpu, gpu, transfer or a probe" measure --only dramm
}

@test "a driver with no GPU is no failure" {
    with_fake_driver none
    answers measure "${BRIEF[@]}" --only fp32
    holds '.no_gpu_reason | contains("sees no GPU")'
}

@test "an old driver, or a busy or full GPU, gives one message and keeps earlier output" {
    mkdir out
    cp "$FIXTURES/v1/machine.json" out
    for fault in 'old:too old: it supports CUDA 10.2' 'busy:the GPU is busy' "full:memory is full" 'mismatch:a reboot'; do
        with_fake_driver "${fault%%:*}"
        ends 1 "${fault#*:}" "${BRIEF[@]}" -o out
        has "$stderr" '--gpu none'
        [ "${#stderr_lines[@]}" -eq 1 ]
        cat out/* | cmp "$FIXTURES/v1/machine.json"
    done
    answers measure "${BRIEF[@]}" --gpu none --only fp32
}

@test "kernels that compute nothing give no ceiling, and the other probes go on" {
    with_fake_driver
    answers measure "${BRIEF[@]}" --only gpu,transfer
    holds '.devices[0] | [.ceilings[].id] | all(test("^(fp|int|tensor|gemm|l1|l2|shared|dram|exp|sqrt)") | not)'
    holds '.devices[0] | [.skipped[] | select(.reason != "" and (.absent | not)) | .id] | contains(["fp32", "fp64", "dram", "l2", "shared", "maths", "tensor-bf16"])'
    holds '.devices[0] | ceiling("h2d-pageable").value > 0'
}

@test "a GPU without tensor cores has not failed their probes" {
    with_fake_driver no-tensor
    answers measure "${BRIEF[@]}" --only gpu:start,tensor
    holds '.devices[0].skipped | length == 6 and all(.absent)'
}

@test "a probe that faults or hangs is skipped with its reason" {
    with_fake_driver fault
    answers measure "${BRIEF[@]}" --only gpu:fp32,start
    holds '.devices[0].skipped[0] | .id == "fp32" and (.reason | contains("out of bounds"))'
    with_fake_driver hang
    echo 'time-limit = 1s' >>brief.conf
    answers measure "${BRIEF[@]}" --only gpu:fp32,start
    holds '.devices[0].skipped[0].reason | contains("time limit of 1 s")'
}

@test "every GPU is measured in turn, and a second that is busy is skipped" {
    with_fake_driver two
    answers measure "${BRIEF[@]}" --only start
    holds '[.devices[].id] == ["gpu0", "gpu1"] and (.devices[1].skipped[0].reason | contains("busy"))'
    refuses 'there is no GPU 2' measure --gpu 2
}

@test "a GPU that returns wrong results gets no verdict" {
    with_fake_h100
    answers run "${BRIEF[@]}" --machine fake.json --expr 'out[i] = 2 * a[i]' -n 1000
    result '.winner == null and .speedup == null and .findings[0].id == "wrong-result" and (.findings[0].evidence | contains("On the GPU, out"))'
    with_fake_driver hang
    echo 'time-limit = 3s' >>brief.conf
    ends 1 'running the variant kernel: stopped after the time limit of 3 s' run "${BRIEF[@]}" --machine fake.json square -n 1000
}

@test "a ceiling that is measured twice appears once, at the best of its variants" {
    answers measure --gpu none --only cpu:fp64,cpu:l1
    holds '.devices[0] | ([.ceilings[].id] | length == (unique | length)) and
           ceiling("l1").value == ([.ceilings[] | select(.id | test("^l1-") and (endswith("1core") | not)).value] | max)'
}

@test "the CPU's DRAM roof is no lower than any variant, and each mix is shown at its best" {
    answers measure "${BRIEF[@]}" --only cpu:dram -o m.json
    holds '.devices[0] | ceiling("dram-update-prefetch").value > 0 and ceiling("dram").value == ([.ceilings[].value] | max)'
    jq '.devices[0].ceilings |= map(.value = ({"dram-read-split": 14e9, "dram-write": 15e9, "dram-update-prefetch": 22e9,
                                               "dram-read-1core": 30e9}[.id] // 10e9))' m.json >set.json
    run -0 roofline report --machine set.json -o page.html
    has "$(cat page.html)" 'read 14 GB/s, triad 10 GB/s, copy 10 GB/s, write 15 GB/s, update 22 GB/s'
}
