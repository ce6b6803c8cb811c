#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq and C, and bats sets stderr.
load common

body() {
    answers run "${BRIEF[@]}" --expr "$@"
}

counted() {
    answers run --machine h100 --predict "$@"
}

refuses_body() {
    refuses "$1" run --machine h100 --predict --expr "$2"
}

@test "a line of C is counted, run, checked and judged" {
    body 'out[i] = sqrtf(a[i]) * 0.5 + b[i]' -n 1e5
    result '.work | .fp64_flops == 2e5 and .fp32_calls == {"sqrt": 1e5} and .bytes == 12e5 and .source == "counted"'
    result '.winner and (variant("all-cores") | .time_s > 0 and .error < 1e-6)'
    result 'finding("double-precision") | (.evidence | test("`0.5`.*this GPU.*GeForce")) and (.fix | contains("0.5f"))'
    body 'out[i] = sqrtf(a[i]) * 0.5f + b[i]' -n 1e5
    result '.work.fp32_flops == 2e5 and (finds("double-precision") | not)'
}

@test "what each name is, is inferred" {
    run -0 roofline run --template --set steps=3 --expr 'int k = at[i];
        for (int s = 0; s < steps; s++) y1[i] += gamma * x[k];
        total += x[k]; lo = fminf(lo, x[k]); if (x[k] > hi) hi = x[k]; out[i] = 1'
    for line in 'input at { type = i32' 'inout y1 {}' 'input x {}' 'output out {}' 'parameter steps { value = 3 }' \
        'parameter gamma { value = 1.5 }' 'sum += {total}' 'min += {lo}' 'max += {hi}'; do
        has "$output" "$line"
    done
    echo "$output" >mine.conf
    answers run "${BRIEF[@]}" mine.conf -n 1e4
    result '.name == "mine" and .work.flops == 7e4 and .winner'
}

@test "fixed loops are counted exactly, and branches are sampled" {
    counted --expr 'double x = a[i]; for (int k = 0; k < 10; k++) x = fma(x, x, 0.1) / 2 + exp(x); out[i] = x' -n 1e9 --dtype f64
    result '.work | .source == "counted" and .fp64_flops == 4e10 and .fp64_calls == {"div": 1e10, "exp": 1e10} and .bytes == 16e9'
    # These do more in a few items, which a sample is all but sure to miss.
    counted --expr 'out[i] = i == 77777 ? a[i] * a[i] + 1 : a[i]' -n 1e8
    result '.work.source == "sampled"'
    counted --expr 'float x = a[i]; for (int k = 0; k <= i / (n - 9) * (n - 5 - i); k++) x *= x; out[i] = x' -n 1e8
    result '.work.source == "sampled"'
    counted --expr 'if (a[i] < 0.25f) out[i] = a[i] * 3' -n 1e8
    result '.work | .source == "sampled" and (.flops | near(25e6; 0.15)) and (.bytes | near(5e8; 0.05))'
}

@test "bytes that must move are kept apart from those that are asked for" {
    counted stencil -n 1000
    result '.work | .flops == 6e6 and .bytes == 4 * (1002 * 1002 - 4 + 1e6) and .requested_bytes == 24e6'
    counted matmul -n 500
    result '.work | .flops == 25e7 and .bytes == 3e6 and .requested_bytes == 4 * 25e4 * 1001'
    counted --expr 'out[i] = table[i % 100]' -n 1e8
    result '.work.read_bytes == 400'
    counted gather -n 1e6
    result '.work | .bytes == 8e6 and .scattered_accesses == 1e6'
}

@test "declared counts win, and a disagreement is shown" {
    roofline run --template >t.conf
    echo "flops = '3 * n'  bytes = '12 * n'" >>t.conf
    counted t.conf -n 1000
    result '.work | .source == "declared" and .flops == 3000 and .bytes == 12000'
    result '[.notes[].text | select(contains("declares"))] == ["The file declares 3 kFLOP, which is used, but 2 kFLOP was counted."]'
}

@test "every built-in workload and the template give right results in both precisions" {
    roofline run --template >t.conf
    for name in triad dot stencil spmv gather nbody black-scholes matmul t.conf; do
        for dtype in f32 f64; do
            answers run "${BRIEF[@]}" "$name" -n 203 --dtype "$dtype"
            result '.winner and variant("all-cores").time_s > 0 and all(.runs[]; .mismatch | not)'
        done
    done
}

@test "the library's product is checked, or said to be missing" {
    answers run "${BRIEF[@]}" matmul -n 67
    result 'any(.runs[]; .variant == "openblas" and .error < 1e-5) or any(.notes[]; .text | contains("OpenBLAS (libopenblas.so.0) is not installed"))'
}

@test "the maths of transcendental is vectorised, and the posted code is a mismatch" {
    [ "$(uname -m)" = x86_64 ] && getconf GNU_LIBC_VERSION | awk '{ split($2, v, "."); exit v[2] < 35 }' || skip 'libmvec has no log1p here'
    answers run "${BRIEF[@]}" transcendental -n 1e4
    result '(variant("all-cores").scalar | not) and variant("single").scalar and (finds("not-vectorised") | not)'
    result '[.runs[] | select(.mismatch).variant] == ["as-posted"] and .steps[0].mismatch and (.steps | length) == 7'
}

@test "a body that is not vectorised is said to be" {
    counted --expr 'float x = a[i]; int k = 0; while (x < 9 && k++ < 99) x += x * x; out[i] = x'
    result 'finds("not-vectorised")'
}

@test "norm1 shows the error of its float sum" {
    sed -i 's/workload-time = 0.1s/workload-time = 4s/' brief.conf
    answers run "${BRIEF[@]}" norm1 -n 1e6
    result 'variant("plain-double").value == 500000500000 and (variant("all-cores").value | near(500000500000; 1e-5))'
    result 'variant("per-element").finding == "small-copies" and variant("first-call").finding == "startup"'
}

@test "a prediction for a data sheet times nothing, and a sweep finds the crossover" {
    run -0 roofline run madd --predict --sweep --gpu-model T4 --cpu-model 3700X --set madds=2048 -o out
    holds '.results[0] | all(.runs[]; .time_s == null) and .gpu.hardware == "datasheet" and .size_sweep.predicted_crossover > 1e3' out/results.json
    holds '.results[0].parameter_sweep | (.points | length) == 8 and .predicted_crossover > 16' out/results.json
    well_formed out/{sweep,parameter,waterfall}-madd.svg
}

@test "timers gives each timer's reading and resolution" {
    answers timers "${BRIEF[@]}"
    holds '[.readings[] | select(.device == "cpu" and .time_s > 0 and .resolution_s > 0).timer] == ["clock", "gettimeofday", "monotonic"]'
}

@test "NaNs, and results that rounding has ruined, void the speed-up" {
    body 'out[i] = sqrtf(a[i] - b[i])' -n 1e4
    result '.winner == null and .speedup == null and (.findings[0].evidence | contains("NaN"))'
    body 'out[i] = sinf(a[i] * 1e9f)' -n 1e4
    result '.winner == null and (.findings[0].evidence | contains("differs from the double-precision reference"))'
}

@test "a compile error shows the user's own line" {
    refuses_body 'body:2:10: error' $'float x = a[i];\nout[i] = ;'
    has "$stderr" '2 | out[i] = ;'
    [[ $stderr != *rl_* ]]
    refuses_body 'braces balanced' 'if (a[i] > 0) { out[i] = 1;'
    printf "output out {}\nhelpers = 'int f() { return nope; }'\nbody = 'out[i] = f();'" >w.conf
    refuses "helpers:1:18: error: 'nope' undeclared" run --machine h100 --predict w.conf
}

@test "a body that cannot run in parallel, or in bounds, is refused" {
    refuses_body 'at i = 999999, the body reads a[1000000], which is out of bounds' 'out[i] = a[i + 1]'
    refuses_body 'Items run at the same time' 'if (i > 0) a[i] += a[i - 1]'
    refuses_body 'Items run at the same time' 'counts[(int)(a[i] * 16)] += 1'
    refuses_body 'leave out the loop over i' 'for (int i = 0; i < n; i++) out[i] = a[i]'
    refuses_body "declare it: \`float t" 't = 2 * a[i]; out[i] = t'
    refuses_body '--set m=NUMBER' 'float s = 0; for (int k = 0; k < m; k++) s += a[i]; out[i] = s'
    refuses_body 'it keeps no result' 'a[i] * 2'
}

@test "a crash, an endless loop and a size past memory each give a message, and leave nothing" {
    ends 1 'while running the body on a few items' run --machine h100 --predict --expr 'out[i] = *(volatile float *)8'
    ends 1 'time limit of 10 s' run --machine h100 --predict --expr 'out[i] = a[i]; while (out[i] < 2) {}' -n 12345
    run ! pgrep -f -- '-n 12345$'
    refuses 'does not fit in memory' run "${BRIEF[@]}" stencil -n 1e6
    without cc
    ends 1 'install GCC' run --machine h100 --predict --expr 'out[i] = 1'
}

@test "a body never meets a shell" {
    # shellcheck disable=SC2016 # The dollars are the point.
    counted --expr 'out[i] = a[i] * '"'\\''"' /* $(touch hit) `touch hit` ${HOME} "; touch hit; " */' -n 100
    result '.work.flops == 100'
    [ -z "$(find . -name hit)" ]
}

@test "only scattered loads are called scattered" {
    for name in square norm1 triad dot; do
        answers run "$name" -n 1e8 --predict --machine h100
        result '.cpu.limit | endswith("bandwidth")'
    done
    answers run gather --predict --machine h100
    result '.cpu.limit == "scattered or repeated loads"'
}

@test "arithmetic that the compiler removes is pointed out, and none is folded by reordering" {
    # On a busy machine, one thread's wait for another could take as long as the work that is gone.
    OMP_NUM_THREADS=1 answers run "${BRIEF[@]}" -n 1e5 --expr 'float x; for (int k = 0; k < 5000; k++) x = a[i] * 3 + 1; out[i] = x'
    result 'any(.notes[].text; contains("compiler has removed"))'
    answers run "${BRIEF[@]}" -n 1e5 --expr 'out[i] = (a[i] + 1e6f) - 1e6f'
    result 'variant("all-cores").error > 1e-3'
}
