#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # The tests quote jq and C, and bats sets stderr.
load common

counts() {
    answers run --machine h100 --predict --dtype f64 -n "$1" --expr "$2"
}

MANDELBROT='real cr = (i % 1024) / 256.0 - 2.5, ci = (i / 1024) / 256.0 - 2, x = 0, y = 0; int k = 0;
    while (x * x + y * y <= 4 && k < 500) { real t = x * x - y * y + cr; y = 2 * x * y + ci; x = t; k++; } out[i] = k'

@test "every item is counted where that fits in the time" {
    counts 1048576 'real s = a[i]; if (i % 4096 == 0) for (int k = 0; k < 10000; k++) s = s * 0.5 + 1; out[i] = s'
    result '.work | .source == "counted" and .flops == 5120000 and .error == null'
    counts 65536 'long r = i / 256, c = i % 256; real s = 0;
        for (long k = r; k < c; k++) s += a[r * 256 + k] * b[k * 256 + c]; out[i] = s'
    result '.work | .source == "counted" and .flops == 2 * 255 * 256 * 257 / 6 and .read_bytes == 8 * 255 * 256'
    counts 1048576 "$MANDELBROT"
    result '.work.flops | near(537566432; 0.01)'
}

@test "a sample states its error, keeps to it, and is the same every time" {
    counts 40000 'real s = 0; for (long j = 0; j < i; j++) s += a[j] * b[j]; out[i] = s'
    result '.work | .error as $error | .source == "sampled" and $error <= 0.01 and (.flops | near(40000 * 39999; $error))'
    first=$output
    counts 40000 'real s = 0; for (long j = 0; j < i; j++) s += a[j] * b[j]; out[i] = s'
    [ "$output" = "$first" ]
    # n draws from n elements reach 1 - 1/e of them.
    counts 1e7 'uint64_t h = (i + 1) * 0x9E3779B97F4A7C15u; h ^= h >> 29; h *= 0xBF58476D1CE4E5B9u; out[i] = a[(h >> 20) % n]'
    result '.work | .error as $error | $error < 0.1 and (.bytes | near(8e7 * 1.6321; $error))'
    run -0 roofline run --machine h100 --predict -o out -n 1e9 --expr 'if (a[i] < 0.25f) out[i] = a[i] * 3'
    has "$output" 'Work (sampled, to within'
}

@test "integer work is counted apart from addresses and loop counters, and costed" {
    counts 1e6 'unsigned h = i; for (int k = 0; k < 200; k++) { h ^= h >> 15; h *= 2654435761u; } out[i] = h * 0.5'
    result '.work.integer_ops == 6e8 and .work.flops == 1e6 and .cpu.limit == "integer arithmetic"'
    counts 1e4 'real s = 0; for (int k = 0; k < 8; k++) s += a[(i * 3 + k) - 2 * i - k]; out[i] = s'
    result '.work.integer_ops == null'
    cat >walk.conf <<'END'
n = 1000
output out { type = i32 }
input table { length = '8 * n' }
helpers = 'typedef unsigned long state;
RL_INLINE state next(state *s) { *s ^= *s << 13; return *s; }
static long at(long row, long column) { return row * 8 + column; }'
body = 'state s = i; int hits = 0;
for (int k = 0; k < 8; k++)
    switch (k) { case 0: case 3: hits += next(&s) >> 63; break; default: hits -= table[at(i, k)] > 2; }
out[i] = hits'
END
    answers run --machine h100 --predict walk.conf
    result '.work.integer_ops == 1000 * (2 * 4 + 6)'
}

@test "the bytes and the cache lines are those that are touched" {
    counts 1e6 'unsigned h = i * 2654435761u; h ^= h >> 15; out[i] = 2 * a[h % 1000]'
    result '.work.read_bytes == 8000'
    counts 16777216 'out[i] = 2 * a[i * 16 % n]'
    result '.work | (.read_bytes | near(8388608; 0.02)) and (.line_bytes - .written_bytes | near(67108864; 0.02))'
}

@test "the causes inside a kernel come from the counts" {
    counts 1e7 'out[i] = 2 * a[i * 32 % n]'
    result 'finding("uncoalesced").evidence | contains("40% of each 32-byte sector that it moves (counted)")'
    counts 1e6 'real x = a[i]; if (i % 8 == 0) for (int k = 0; k < 2000; k++) x = x * x + 0.1; out[i] = x'
    result 'finding("divergence").evidence | contains("with 4")'
    counts 1e6 'real x = a[i]; if (i / 64 % 8 == 0) for (int k = 0; k < 2000; k++) x = x * x + 0.1; out[i] = x'
    result 'finds("divergence") | not'
    answers run matmul --machine h100 --predict
    result 'finds("no-reuse") and (finds("uncoalesced") | not)'
    for name in triad stencil nbody black-scholes; do
        answers run "$name" --machine h100 --predict
        result '[finds("uncoalesced", "divergence", "no-reuse")] | any | not'
    done
}

@test "a name with a meaning of its own keeps it, or is refused" {
    run -0 roofline run --template --expr 'out[i] = sinf(PI * a[i]) * alpha + I[i]'
    has "$output" 'parameter PI { value = 3.141592653589793 }'
    refuses 'imaginary unit' run --template --expr 'out[i] = a[i] + I * b[i]'
    refuses '--set INT_MAX=NUMBER' run --template --expr 'out[i] = a[i] / INT_MAX'
    refuses '--set rounds=NUMBER' run --template --expr 'unsigned h = i; for (int k = 0; k < rounds; k++) h ^= h >> 3; out[i] = h'
}

@test "a prediction refuses a race, and takes any size" {
    refuses 'not parallel' run --machine h100 --predict --expr 'out[i % 100000] += a[i]'
    refuses 'not parallel' run --machine h100 --predict --expr 'out[i % 100000] += a[i]' -n 1e10
    refuses 'not parallel' run --machine h100 --predict --expr 'out[i % (n - 1)] = a[i]' -n 1e8
    counts 1e10 'out[i] = 2 * a[i]'
    result '.work | .flops == 1e10 and .bytes == 16e10'
    refuses '32-bit indices' run --machine h100 --predict -n 1e10 --expr 'out[i] = a[at[i]]'
}

@test "a body in the habits of another language works, or is told what C wants" {
    refuses 'no ** for a power' run --template --expr 'c[i] = a[i]**2'
    refuses '^ is not a power' run --template --expr 'c[i] = sqrt(a[i]^2 + 1.5)'
    refuses 'leave out std::' run --template --expr 'c[i] = std::sqrt(a[i])'
    refuses 'for np.sin(x)' run --template --expr 'c[i] = np.sin(a[i])'
    refuses 'index it as in C' run --template --expr 'c(i) = 2 * a(i)'
    refuses 'seeded from i' run --predict --machine h100 --expr 'c[i] = a[i] * rand()'
    answers run --predict --machine h100 -n 1000 --expr 'c[i] = __expf(a[i]) + __sinf(a[i])'
    result '.work.fp32_calls == {exp: 1000, sin: 1000}'
    refuses 'write fabs' run --template --expr 'c[i] = abs(a[i] - 0.5f)'
    run -0 roofline run --template --expr 'c[i] = a[i] * abs((int)i - 5)'
}

@test "items that share state outside their arrays are not taken to be independent" {
    predicts=(run --predict --machine h100 -n 1000)
    refuses 'a static or global variable' "${predicts[@]}" --expr 'static float sum; sum += a[i]; c[i] = sum;'
    refuses 'where is set beside' "${predicts[@]}" --expr 'if (a[i] > best) { best = a[i]; where = i; }'
    refuses 'write `continue`' "${predicts[@]}" --expr 'c[i] = a[i]; if (a[i] > 0.9f) break;'
    run -0 roofline run --template --expr 'static const float w[] = {1, 2}; lo = fminf(lo, a[i]); hi = fmaxf(hi, w[1] * a[i]); s += a[i];'
    for line in 'min += {lo}' 'max += {hi}' 'sum += {s}'; do has "$output" "$line"; done
    cat >seeded.conf <<'END'
helpers = 'static unsigned seed = 1; static real next(void) { seed = seed * 1664525 + 1013904223; return seed >> 8; }'
output c {}
loop = 'for (int i = 0; i < n; i++)'
body = 'c[i] = next();'
END
    answers "${predicts[@]}" seeded.conf
    result '.findings[0] | .id == "not-parallel" and (.evidence | contains("static or global"))'
}
