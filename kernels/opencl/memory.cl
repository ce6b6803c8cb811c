/* The kernels of memory.cu. They go by each thread's global number, so a device may run them in
 * smaller groups. */
#define THREAD (get_global_id(0) % PROBE_BLOCK)
#define BLOCK (get_global_id(0) / PROBE_BLOCK)

uint random_word(size_t index, uint seed) {
    const uint mixed = ((uint)index + seed) * 0x9E3779B1U;
    return (mixed ^ (mixed >> 15)) * 0x85EBCA77U;
}

uint4 random_vector(size_t index, uint seed) {
    return (uint4)(random_word(4 * index, seed), random_word(4 * index + 1, seed),
                   random_word(4 * index + 2, seed), random_word(4 * index + 3, seed));
}

uint sum_of(uint4 v) {
    return v.x + v.y + v.z + v.w;
}

/* Neighbours add to neighbouring words, which takes no barrier and one access for a whole warp. */
void add_to_checksum(__global uint *checksum, uint sum) {
    atomic_add(checksum + get_global_id(0) % (CHECKSUM_SLOTS * CHECKSUM_SLOT_WORDS), sum);
}

/* Runs what follows with `i` as each of this thread's items of the block's own tile. */
#define OVER_TILE(items)                                                                           \
    _Pragma("unroll") for (size_t k = 0, i = BLOCK * PROBE_BLOCK * items + THREAD; k < items;      \
                           k++, i += PROBE_BLOCK)

#define STREAM_KERNEL(name, T)                                                                     \
    __kernel void name(__global T *restrict a, __global const T *restrict b,                       \
                       __global const T *restrict c, uint seed, __global uint *checksum)

STREAM_KERNEL(fill, uint4) {
    uint sum = 0;
    OVER_TILE(TILE_VECTORS)
        sum += sum_of(a[i] = random_vector(i, seed));
    add_to_checksum(checksum, sum);
}

STREAM_KERNEL(stream_read, uint4) {
    uint sum = 0;
    OVER_TILE(TILE_VECTORS)
        sum += sum_of(b[i]);
    add_to_checksum(checksum, sum);
}

#define IN_BOTH_SHAPES(name, value)                                                                \
    STREAM_KERNEL(name, uint4) {                                                                   \
        OVER_TILE(TILE_VECTORS)                                                                    \
            a[i] = value;                                                                          \
    }                                                                                              \
    STREAM_KERNEL(name##_single, uint4) {                                                          \
        OVER_TILE(1)                                                                               \
            a[i] = value;                                                                          \
    }

IN_BOTH_SHAPES(stream_write, random_vector(i, seed))
IN_BOTH_SHAPES(stream_copy, b[i])
IN_BOTH_SHAPES(stream_triad, b[i] + (uint)TRIAD_SCALE * c[i])

STREAM_KERNEL(stream_plain, uint) {
    OVER_TILE(TILE_VECTORS)
        a[i] = b[i];
}

/* A volatile load passes by L1. */
__kernel void l2_read(__global const volatile uint4 *data, int tiles, int passes,
                      __global uint *checksum) {
    uint sum = 0;
    for (int pass = 0; pass < passes; pass++)
        for (int tile = 0; tile < tiles; tile++)
            OVER_TILE(TILE_VECTORS)
                sum += sum_of(data[tile * get_global_size(0) * TILE_VECTORS + i]);
    add_to_checksum(checksum, sum);
}

__kernel void cached_read(__global const uint4 *data, int count, int rounds,
                          __global uint *checksum) {
    const uint threads = get_global_size(0);
    const uint end = count * threads;
    __global const uint4 *own = data + get_global_id(0);
    uint sum = 0;
    uint at = 0;
    for (long left = (long)rounds * count; left > 0; left--)
#pragma unroll
        for (int k = 0; k < CACHED_ROUND_PASSES; k++) {
            sum += sum_of(own[at]);
            at = at + threads == end ? 0 : at + threads;
        }
    add_to_checksum(checksum, sum);
}

__kernel void strided_read(__global const uint *data, uint stride, uint seed,
                           __global uint *checksum) {
    uint right = 0;
    OVER_TILE(STRIDED_WORDS)
        right += data[i * stride] == random_word(i * stride, seed);
    add_to_checksum(checksum, right);
}

__kernel void shared_read(__global const uint4 *data, int tiles, int rounds,
                          __global uint *checksum) {
    __local uint4 tile[PROBE_BLOCK * TILE_VECTORS];
    for (int i = get_local_id(0); i < PROBE_BLOCK * TILE_VECTORS; i += get_local_size(0))
        tile[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    __local const volatile uint4 *own = tile + THREAD;
    uint sum = 0;
    for (int left = rounds; left > 0; left--)
#pragma unroll
        for (int k = 0; k < SHARED_ROUND_LOADS; k++)
            sum += sum_of(own[k % TILE_VECTORS * PROBE_BLOCK]);
    add_to_checksum(checksum, sum);
}

__kernel void chase_link(__global uint *lines, uint count) {
    const uint line = get_global_id(0);
    lines[(size_t)line * (CHASE_LINE_BYTES / 4)] =
        (line * CHASE_MULTIPLIER + CHASE_INCREMENT) & (count - 1);
}

__kernel void chase(__global const volatile uint *lines, __global uint *position, int steps) {
    uint line = *position;
    for (int left = steps; left > 0; left--)
        line = lines[(size_t)line * (CHASE_LINE_BYTES / 4)];
    *position = line;
}
