/* Some of this folder's loops, as a CPU program has them. Usage: programs NAME */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LOOP __attribute__((noipa)) static void
#define PARALLEL _Pragma("omp parallel for")

/* Two inputs of random numbers from 0 to 1, and an output, in both precisions. */
enum { MOST = 25000000 };
static float *a, *b, *out;
static double *x, *z;

LOOP binomial(int n) {
    PARALLEL for (int i = 0; i < n; i++) {
        double p = 0.1 + 0.8 * x[i], term = 1, sum = 1;
        for (int k = 1; k <= 16; k++) {
            term *= (33 - k) * p / (k * (1 - p));
            sum += term;
        }
        z[i] = sum;
    }
}

LOOP bisect(int n) {
    PARALLEL for (int i = 0; i < n; i++) {
        double c = 1 + 6 * x[i], low = 0, high = 2;
        for (int k = 0; k < 40; k++) {
            double middle = 0.5 * (low + high);
            *(middle * middle * middle > c ? &high : &low) = middle;
        }
        z[i] = low;
    }
}

LOOP box_blur(int n) {
    PARALLEL for (int i = 2; i < n - 2; i++) for (int j = 2; j < n - 2; j++) {
        float s = 0;
        for (int down = -2; down <= 2; down++)
            for (int across = -2; across <= 2; across++)
                s += a[(i + down) * n + j + across];
        out[i * n + j] = 0.04F * s;
    }
}

LOOP charges(int n) {
    PARALLEL for (int i = 0; i < n; i++) {
        float s = 0;
        for (int j = 0; j < n; j++) {
            float dx = a[i] - a[j], dy = b[i] - b[j];
            s += a[n + j] / sqrtf(dx * dx + dy * dy + 1e-3F);
        }
        out[i] = s;
    }
}

LOOP columns(int n) {
    PARALLEL for (int i = 0; i < n; i++) {
        float most = 0;
        for (int k = 0; k < n; k++)
            most = a[k * n + i] > most ? a[k * n + i] : most;
        out[i] = most;
    }
}

LOOP digits(int n) {
    PARALLEL for (int i = 0; i < n; i++) {
        int s = 0;
        for (int rest = (int)(a[i] * b[i] * 2e9F); rest > 0; rest /= 10)
            s += rest % 10;
        out[i] = (float)s;
    }
}

LOOP primes(int n) {
    PARALLEL for (int i = 0; i < n; i++) {
        int number = 2 * i + 3, d = 3;
        while (d * d <= number && number % d != 0)
            d += 2;
        out[i] = d * d > number;
    }
}

LOOP xorshift(int n) {
    PARALLEL for (int i = 0; i < n; i++) {
        uint64_t bits = (uint64_t)(1 + x[i] * 1e15);
        for (int k = 0; k < 40; k++) {
            bits ^= bits << 13;
            bits ^= bits >> 7;
            bits ^= bits << 17;
        }
        memcpy(&z[i], &bits, sizeof bits);
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(int n);
        int n, inputs;
    } loops[] = {{"binomial", binomial, 1500000, 1500000},
                 {"bisect", bisect, 1000000, 1000000},
                 {"box-blur", box_blur, 2800, 2800 * 2800},
                 {"charges", charges, 20000, 40000},
                 {"columns", columns, 5000, 5000 * 5000},
                 {"digits", digits, 4000000, 4000000},
                 {"primes", primes, 1000000, 0},
                 {"xorshift", xorshift, 2000000, 2000000}};
    a = calloc(MOST, sizeof *a), b = calloc(MOST, sizeof *b), out = calloc(MOST, sizeof *out);
    x = calloc(MOST, sizeof *x), z = calloc(MOST, sizeof *z);
    for (size_t i = 0; argc == 2 && i < sizeof loops / sizeof *loops; i++) {
        if (strcmp(argv[1], loops[i].name) != 0)
            continue;
        const int is_double =
            loops[i].run == binomial || loops[i].run == bisect || loops[i].run == xorshift;
        for (uint32_t k = 0, bits = 1; k < (uint32_t)loops[i].inputs; k++) {
            bits = bits * 1664525 + 1013904223;
            if (is_double)
                x[k] = bits * 0x1p-32;
            else
                a[k] = (float)(bits >> 8) * 0x1p-24F,
                b[k % 4000000] = (float)(bits * bits >> 8) * 0x1p-24F;
        }
        loops[i].run(loops[i].n);
        return 0;
    }
    return 2;
}
