#!/usr/bin/env bats
# The tracer does no harm, and says what it could not see.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The tests quote jq, and bats sets stderr.

load common
load traced

hook() {
    result "one(.profile.hooks[] | select(.id == \"$1\"); \"$1\") | $2"
}

@test "a hook whose self-test fails stays off, and the program runs on" {
    needs_pytorch
    ROOFLINE_TRACE_SABOTAGE=python traces "$PYTHON" "$TRACED/program.py" asleep
    hook python '(.attached | not) and (.detail | contains("self-test failed"))'
    result '.profile.kernels[0] | .launches == 40 and .where == null'
    ROOFLINE_TRACE_SABOTAGE=operators traces "$PYTHON" "$TRACED/program.py" triton
    hook operators '(.attached | not) and (.detail | contains("self-test failed"))'
    hook autograd .attached
    result '.profile.kernels[0] | .where.line > 0 and .bytes == null'
    ROOFLINE_TRACE_SABOTAGE=autograd traces "$PYTHON" "$TRACED/program.py" two_models
    hook autograd '.attached | not'
    result 'any(.notes[].text; contains("stayed off: autograd"))'
}

@test "hooks can be switched off, and doctor says which attach" {
    needs_pytorch
    traces --no-hooks autograd,operators "$PYTHON" "$TRACED/program.py" triton
    result '[.profile.hooks[] | [.id, .attached]] | sort == [["autograd", false], ["operators", false], ["python", true]]'
    traces --no-hooks all python3 "$TRACED/program.py" asleep
    hook python '.detail == "switched off"'
    refuses 'python, autograd, operators or modules' trace --no-hooks pytorch true
    PATH=${PYTHON%/*}:$PATH answers doctor
    holds '.capabilities[] | select(.id == "hooks") | .works and (.detail | test("python .*, autograd, operators"))'
}

@test "a Python without the GIL is told why it has no lines" {
    needs_python 3.14t
    traces "$PYTHON" "$TRACED/program.py" asleep
    result 'any(.notes[].text; contains("free-threaded Python 3.14")) and all(.notes[].text; contains("-g") | not)'
}

@test "libraries that load while the tracer looks at them do not crash the program" {
    needs_tracer
    mkdir early late
    cc -shared -fPIC "$TRACED/slow_library.c" -o early/0.so
    cc -shared -fPIC -DTURNS=200000000 "$TRACED/slow_library.c" -o late/0.so
    for copy in {1..54}; do cp early/0.so "early/$copy.so"; done
    for copy in {1..11}; do cp late/0.so "late/$copy.so"; done
    traces python3 "$TRACED/program.py" loads_libraries
    result '.profile.totals.kernel_launches == 1 and (.profile.partial | not)'
}

@test "a launch has its line though the sampler, which saw that line first, is held up" {
    cc -shared -fPIC -D_GNU_SOURCE "$TRACED/slow_lock.c" -o slow_lock.so
    {
        echo 'import ctypes, os; gpu = ctypes.CDLL(os.environ["FAKE_CUPTI"]); gpu.play_start()'
        for line in {2..61}; do echo "gpu.play_compute(2500); gpu.play_launch(b'line_$line', 1)"; done
        echo 'gpu.play_wait()'
    } >lines.py
    traces env LD_PRELOAD="$PWD/slow_lock.so" python3 lines.py
    result '.profile.kernels | length == 60 and all(.name == "line_\(.where.line)")'
}

@test "work whose times are lost is not idle time, and the report is partial" {
    builds cc -g
    for loss in FAKE_CUPTI_ZEROES=1 FAKE_CUPTI_ZEROES=20 FAKE_CUPTI_DROPS=20; do
        traces env "$loss" ./program healthy 210
        result '.profile.partial and any(.notes[].text; contains("CUPTI lost")) and all(.findings[]; .once)'
        result '.profile | [.once, .loop] | (map(.unrecorded_s // 0) | add > 0.15) and (map(.host_s // 0) | add < 0.1)'
    done
    has "$(roofline trace --machine h100 env FAKE_CUPTI_ZEROES=1 ./program healthy 50 2>&1)" 'but the recording is partial'
}

@test "a kernel of a module that is loaded later keeps its own name" {
    builds cc
    traces ./program reloads 20
    result '[.profile.kernels[] | [.name, .launches]] | sort == [["relax_kernel", 20], ["reloaded_kernel", 20]]'
}

@test "a window ends without the call in which an old CUPTI may deadlock" {
    builds cc
    traces --for 0.1s env FAKE_CUPTI_VERSION=26 ./program healthy 250
    has "$stderr" finished
}

@test "paging that cannot be seen is not passed over" {
    builds cc
    traces ./program manages 50
    result '.profile.partial and finding("page-migration").confidence == "possible"'
}

@test "a CUPTI that needs root says so" {
    builds cc
    cc -shared -fPIC -x c - -o user.so <<<'int geteuid(void) { return 1000; }'
    traces env FAKE_CUPTI_REFUSES=35 LD_PRELOAD="$PWD/user.so" ./program healthy 5
    result 'any(.notes[].text; contains("sudo -E roofline trace"))'
}

@test "under WSL the clock is the one that keeps true time, and an old CUPTI is doubted" {
    builds cc
    cc -shared -fPIC "$TRACED/wsl.c" -o wsl.so
    # ASan otherwise refuses to run after a preloaded library.
    export ASAN_OPTIONS=verify_asan_link_order=0
    start=$EPOCHREALTIME
    LD_PRELOAD=$PWD/wsl.so traces sleep 1
    result ".profile.wall_s | . >= 1 and . <= $EPOCHREALTIME - $start"
    LD_PRELOAD=$PWD/wsl.so traces env FAKE_CUPTI_VERSION=22 ./program host_bound 30
    result '.profile.partial and finding("host-bound").confidence == "possible" and any(.notes[].text; contains("WSL"))'
}
