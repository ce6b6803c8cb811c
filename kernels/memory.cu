/* Bandwidth and latency. The data is random 32-bit words, and it is checked by its sum modulo
 * 2^32, which every pattern here changes in a way that the host can predict. */
#include "stopwatch.cuh"

__device__ inline unsigned random_word(size_t index, unsigned seed) {
    const unsigned mixed = ((unsigned)index + seed) * 0x9E3779B1U;
    return (mixed ^ (mixed >> 15)) * 0x85EBCA77U;
}

__device__ inline uint4 random_vector(size_t index, unsigned seed) {
    return {random_word(4 * index, seed), random_word(4 * index + 1, seed),
            random_word(4 * index + 2, seed), random_word(4 * index + 3, seed)};
}

__device__ inline unsigned sum_of(uint4 v) {
    return v.x + v.y + v.z + v.w;
}

/* The warp's first thread gets it. */
__device__ inline unsigned warp_sum(unsigned sum) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0U, sum);
#else
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    return sum;
#endif
}

__device__ inline void add_to_checksum(unsigned *checksum, unsigned sum) {
    const unsigned warp = (blockIdx.x * PROBE_BLOCK + threadIdx.x) / 32;
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        atomicAdd(checksum + warp % CHECKSUM_SLOTS * CHECKSUM_SLOT_WORDS, sum);
}

/* Calls visit(i) for this thread's items of the block's own tile. */
template <int ITEMS = TILE_VECTORS, typename Visit> __device__ inline void over_tile(Visit visit) {
    const size_t first = (size_t)blockIdx.x * PROBE_BLOCK * ITEMS + threadIdx.x;
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        visit(first + k * PROBE_BLOCK);
}

/* The streaming kernels share one signature, and take one block per tile. */
#define STREAM_KERNEL(name, T)                                                                     \
    extern "C" __global__ void __launch_bounds__(PROBE_BLOCK)                                      \
        name(T *__restrict__ a, const T *__restrict__ b, const T *__restrict__ c, unsigned seed,   \
             unsigned *checksum)

STREAM_KERNEL(fill, uint4) {
    unsigned sum = 0;
    over_tile([&](size_t i) { sum += sum_of(a[i] = random_vector(i, seed)); });
    add_to_checksum(checksum, sum);
}

STREAM_KERNEL(stream_read, uint4) {
    unsigned sum = 0;
    over_tile([&](size_t i) { sum += sum_of(b[i]); });
    add_to_checksum(checksum, sum);
}

/* An H100 reads 1% faster with one vector to a thread. That makes four times as many warps, so a
 * block adds to the checksum only once. */
STREAM_KERNEL(stream_read_single, uint4) {
    __shared__ unsigned sums[PROBE_BLOCK / 32];
    unsigned sum = 0;
    over_tile<1>([&](size_t i) { sum = warp_sum(sum_of(b[i])); });
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    for (int warp = 1; warp < PROBE_BLOCK / 32; warp++)
        sum += sums[warp];
    atomicAdd(checksum + blockIdx.x % CHECKSUM_SLOTS * CHECKSUM_SLOT_WORDS, sum);
}

/* With one vector to a thread, the addresses in flight lie closer together, and Hopper's DRAM
 * writes up to 5% faster. With several, a GPU that is slow to start blocks is still kept busy. */
#define IN_BOTH_SHAPES(name, value)                                                                \
    STREAM_KERNEL(name, uint4) {                                                                   \
        over_tile([&](size_t i) { a[i] = value; });                                                \
    }                                                                                              \
    STREAM_KERNEL(name##_single, uint4) {                                                          \
        over_tile<1>([&](size_t i) { a[i] = value; });                                             \
    }

__device__ inline uint4 triad_of(uint4 x, uint4 y) {
    return {x.x + TRIAD_SCALE * y.x, x.y + TRIAD_SCALE * y.y, x.z + TRIAD_SCALE * y.z,
            x.w + TRIAD_SCALE * y.w};
}

IN_BOTH_SHAPES(stream_write, random_vector(i, seed))
IN_BOTH_SHAPES(stream_copy, __ldg(&b[i]))
IN_BOTH_SHAPES(stream_triad, triad_of(__ldg(&b[i]), __ldg(&c[i])))

/* From Ampere on, L2 can be asked to give up other lines before those that were read. Written lines
 * then go to DRAM sooner and in longer runs, and a mix of reads and writes gains about 1%. */
__device__ inline uint4 load_and_hold(const uint4 *at) {
#if __CUDA_ARCH__ >= 800
    uint4 v;
    asm("{ .reg .b64 policy; createpolicy.fractional.L2::evict_last.b64 policy, 1.0;"
        "ld.global.nc.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], policy; }"
        : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
        : "l"(at));
    return v;
#else
    return __ldg(at);
#endif
}

STREAM_KERNEL(stream_copy_held_single, uint4) {
    over_tile<1>([&](size_t i) { __stcs(&a[i], load_and_hold(&b[i])); });
}

STREAM_KERNEL(stream_triad_held_single, uint4) {
    over_tile<1>(
        [&](size_t i) { __stcs(&a[i], triad_of(load_and_hold(&b[i]), load_and_hold(&c[i]))); });
}

/* Lines that were held would otherwise keep later kernels' data out of L2. A thread has a line. */
STREAM_KERNEL(release_lines, uint4) {
#if __CUDA_ARCH__ >= 800
    over_tile<1>([&](size_t i) {
        asm volatile("applypriority.global.L2::evict_normal [%0], 128;" ::"l"((const char *)b +
                                                                              i * CHASE_LINE_BYTES)
                     : "memory");
    });
#endif
}

/* Four bytes at a time, as ordinary code copies. */
STREAM_KERNEL(stream_plain, unsigned) {
    over_tile([&](size_t i) { a[i] = __ldg(&b[i]); });
}

/* The blocks read their tiles again and again, past L1. No two of them read one line in a pass,
 * because some chips would merge their requests before they reached L2. A block whose tiles lie in
 * busy slices finishes late, so it can take other tiles at each pass. The shift grows, or two
 * blocks that had drifted onto one tile would stay together. */
template <bool SHIFTS>
__device__ inline void read_l2(const uint4 *data, int tiles, int passes, unsigned *checksum,
                               kernel_clock *clock) {
    const kernel_clock start = stopwatch_now();
    unsigned sum = 0;
    unsigned turn = blockIdx.x;
    for (int pass = 0; pass < passes; pass++) {
        for (int tile = 0; tile < tiles; tile++) {
            const uint4 *first =
                data + ((size_t)tile * gridDim.x + turn) * PROBE_BLOCK * TILE_VECTORS + threadIdx.x;
#pragma unroll
            for (int k = 0; k < TILE_VECTORS; k++) {
                uint4 v;
                asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                             : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                             : "l"(first + k * PROBE_BLOCK));
                sum += sum_of(v);
            }
        }
        turn = SHIFTS ? (turn + 37U * pass + 1) % gridDim.x : turn;
    }
    stopwatch_report(start, clock);
    add_to_checksum(checksum, sum);
}

#define L2_KERNEL(name, shift)                                                                     \
    extern "C" __global__ void __launch_bounds__(PROBE_BLOCK)                                      \
        name(const uint4 *data, int tiles, int passes, unsigned *checksum, kernel_clock *clock) {  \
        read_l2<shift>(data, tiles, passes, checksum, clock);                                      \
    }
L2_KERNEL(l2_read, false)
L2_KERNEL(l2_shifting_read, true)

/* Each thread reads its own `count` vectors again and again, through every cache. A multiprocessor
 * has one block, whose warps meet after each pass: one that ran ahead would find its own data in
 * L1, and run further ahead. */
extern "C" __global__ void __launch_bounds__(CACHED_BLOCK)
    cached_read(const uint4 *data, int count, int rounds, unsigned *checksum, kernel_clock *clock) {
    const kernel_clock start = stopwatch_now();
    const unsigned threads = gridDim.x * CACHED_BLOCK;
    const unsigned end = count * threads;
    const uint4 *own = data + blockIdx.x * CACHED_BLOCK + threadIdx.x;
    unsigned sum = 0;
    unsigned at = 0;
#pragma unroll 1
    for (long left = (long)rounds * count; left > 0; left--) {
        const unsigned before = at;
#pragma unroll
        for (int k = 0; k < CACHED_ROUND_PASSES; k++) {
            sum += sum_of(__ldg(own + at));
            at = at + threads == end ? 0 : at + threads;
        }
        if (count > CACHED_ROUND_PASSES && at < before)
            __syncthreads();
    }
    stopwatch_report(start, clock);
    add_to_checksum(checksum, sum);
}

/* Reads one word in every `stride`, and counts those that are as `fill` left them. */
extern "C" __global__ void __launch_bounds__(PROBE_BLOCK)
    strided_read(const unsigned *data, unsigned stride, unsigned seed, unsigned *checksum) {
    unsigned right = 0;
#pragma unroll
    for (int k = 0; k < STRIDED_WORDS; k++) {
        const size_t i =
            (((size_t)blockIdx.x * STRIDED_WORDS + k) * PROBE_BLOCK + threadIdx.x) * stride;
        right += __ldg(&data[i]) == random_word(i, seed);
    }
    add_to_checksum(checksum, right);
}

/* Every block loads the first tile of `data` into shared memory and reads that. */
extern "C" __global__ void __launch_bounds__(PROBE_BLOCK)
    shared_read(const uint4 *data, int, int rounds, unsigned *checksum, kernel_clock *clock) {
    __shared__ uint4 tile[PROBE_BLOCK * TILE_VECTORS];
    for (int i = threadIdx.x; i < PROBE_BLOCK * TILE_VECTORS; i += PROBE_BLOCK)
        tile[i] = data[i];
    __syncthreads();
    const kernel_clock start = stopwatch_now();
    const unsigned own = (unsigned)__cvta_generic_to_shared(&tile[threadIdx.x]);
    unsigned sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int k = 0; k < SHARED_ROUND_LOADS; k++) {
            uint4 v;
            asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                         : "r"(own + k % TILE_VECTORS * PROBE_BLOCK * VECTOR_BYTES));
            sum += sum_of(v);
        }
    }
    stopwatch_report(start, clock);
    add_to_checksum(checksum, sum);
}

/* Links a power of two of lines into one cycle in a scattered order. */
extern "C" __global__ void chase_link(unsigned *lines, unsigned count) {
    const unsigned line = blockIdx.x * blockDim.x + threadIdx.x;
    lines[(size_t)line * (CHASE_LINE_BYTES / 4)] =
        (line * CHASE_MULTIPLIER + CHASE_INCREMENT) & (count - 1);
}

extern "C" __global__ void chase(const unsigned *lines, unsigned *position, int steps) {
    unsigned line = *position;
    for (int step = 0; step < steps; step++)
        line = __ldcg(&lines[(size_t)line * (CHASE_LINE_BYTES / 4)]);
    *position = line;
}
