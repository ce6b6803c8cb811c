"""Planted causes in CuPy."""

import cupy
import cupyx
import numpy
from planting import LARGE, Loop, main, think


def random(count: int) -> cupy.ndarray:
    return cupy.asarray(numpy.random.default_rng(1).random(count, dtype="f"))


def pageable_memory(fixed: bool) -> Loop:
    gpu = random(LARGE)
    host = (cupyx.empty_pinned if fixed else numpy.empty)(LARGE, dtype="f")
    return 25, lambda: cupy.sin(gpu, out=gpu).get(out=host)  # <- pageable-memory


def launch_bound(fixed: bool) -> Loop:
    pieces = cupy.split(random(1 << 18), 1 if fixed else 256)
    return 60, lambda: [cupy.sin(piece, out=piece) for piece in pieces]  # <- launch-bound


def sync_in_loop(fixed: bool) -> Loop:
    data = random(LARGE)

    def step() -> object:
        think(80e-6)
        for _ in range(3):
            cupy.sin(data, out=data)
        return fixed or float(data[0])  # <- sync-in-loop
    return 500, step


def alloc_in_loop(fixed: bool) -> Loop:
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    data = random(LARGE // 2)
    return 200, lambda: (cupy.sin(data).shape, fixed or pool.free_all_blocks())  # <- alloc-in-loop


def healthy(_: bool) -> Loop:
    matrix = random(LARGE).reshape(4096, 4096).astype("float16")
    return 3000, lambda: matrix @ matrix


main([pageable_memory, launch_bound, sync_in_loop, alloc_in_loop, healthy], lambda: cupy.cuda.Device().synchronize())
