/* The kernels of overhead.cu, and one that marks a moment. */
__kernel void count_launch(__global uint *launches) {
    if (get_global_id(0) == get_global_size(0) - 1)
        atomic_inc(launches);
}

/* There is no clock to read, so it counts turns that each take some cycles. NVIDIA's assembler
 * drops a loop whose result is private, even if that is volatile. */
__kernel void nap(long cycles) {
    volatile __local uint kept;
    uint x = (uint)cycles;
    for (uint turns = (uint)(cycles / 16); turns > 0; turns--)
        x = x * x + turns;
    kept = x;
}

/* With -cl-kernel-arg-info, NVIDIA's compiler fails on a kernel that has no arguments. */
__kernel void mark(int unused) {}
