"""Operators to be traced on the fake. Each kernel is named for its case, and is launched CALLS times."""

import ctypes
import os
import sys

CALLS = 10
gpu = ctypes.CDLL(os.environ["FAKE_CUPTI"])


def in_file(path, source, /, **scope):
    scope["gpu"] = gpu
    exec(compile(source, path, "exec"), scope)
    return scope


def run(kernel, operator, results, *arguments, key="CPU", **keywords):
    """Calls one of PyTorch's operators, with a stand-in that launches a kernel and computes nothing."""
    if (operator, key) not in stand_ins:
        source = "def stand_in(*given, **named): return (gpu.play_launch(kernel, 500), results)[1]"
        scope = stand_ins[operator, key] = in_file("/site-packages/torch/stand_in.py", source)
        overrides.impl(operator, scope["stand_in"], key)
    stand_ins[operator, key].update(kernel=kernel.encode(), results=results)
    for _ in range(CALLS):
        getattr(torch.ops.aten, operator)(*arguments, **keywords)


def half(*sizes):
    return torch.empty(*sizes, dtype=torch.bfloat16)


def every_release():
    """The position of cuDNN's is_causal differs between them."""
    q, none = half(2, 4, 256, 64), torch.empty(0)
    schema = torch.ops.aten._scaled_dot_product_cudnn_attention.default._schema
    results = tuple(0 if "int" in str(result.type).lower() else none for result in schema.returns)
    more = dict(attn_bias=None, compute_log_sumexp=False) if len(schema.arguments) > 7 else {}
    run("causal", "_scaled_dot_product_cudnn_attention", results, q, q, q, is_causal=True, **more)
    q, starts = half(1024, 4, 64), torch.empty(5, dtype=torch.int32)
    run("packed", "_flash_attention_forward", (none,) * 5, q, q, q, starts, starts, 256, 256, 0.0, False, False)
    run("ragged", "_flash_attention_forward", (none,) * 5, q, q, q, starts, starts, 400, 400, 0.0, False, False)
    dense = torch.empty(512, 32)
    run("coo", "mm", torch.empty(512, 32), torch.eye(512).to_sparse(), dense, key="SparseCPU")
    run("csr", "mm", torch.empty(512, 32), torch.eye(512).to_sparse_csr(), dense, key="SparseCsrCPU")
    tokens, state = torch.empty(10, 8, 32), torch.empty(1, 8, 64)
    run("lstm", "_cudnn_rnn", (none,) * 5, tokens, [torch.empty(256, 32), torch.empty(256, 64)], 2, None, state,
        state, 2, 64, 0, 1, False, 0.0, False, False, [], None)
    table, indices = torch.empty(100000, 16), torch.empty(200, dtype=torch.int64)
    run("bags", "_embedding_bag", (torch.empty(10, 16), none, none, none), table, indices, indices[:10])
    run("fft", "_fft_c2c", torch.empty(4096), torch.empty(4096), [0], 0, True)


def newest_release():
    q, none = half(1, 4096, 4, 64), torch.empty(0)
    run("window", "_flash_attention_forward", (none,) * 5, q, q, q, None, None, 4096, 4096, 0.0, True, False,
        window_size_left=255)
    run("experts", "_grouped_mm", half(512, 128), half(512, 64), half(4, 64, 128), torch.empty(4, dtype=torch.int32))
    run("listed", "_foreach_mm", [half(32, 16)] * 3, [half(32, 64)] * 3, [half(64, 16)] * 3)


def partly_known():
    a = half(4096, 4096)
    run("gemm", "mm", a, a, a)
    for _ in range(60):
        a @ a
        gpu.play_launch(b"unknown", 300)


def triton():
    """Triton 3 keeps its tuple of arguments, and Triton 2 replaces it. Both put a tuple in `grid`."""
    source = """
def launcher(grid):
    return lambda *args, **kwargs: run(None, grid=grid, warmup=False, *args, **kwargs)
def run(self, *args, grid, warmup, **kwargs):
    grid = grid(kwargs)
    args = list(args) if kernel == b"triton_2" else args
    gpu.play_launch(kernel, 500)
"""
    data, out = torch.empty(1000), half(1000)
    for kernel in (b"triton_2", b"triton_3"):
        launcher = in_file("/site-packages/triton/runtime/jit.py", source, kernel=kernel)["launcher"]
        for step in range(CALLS):
            launcher(lambda _: (8,))(data, step, None, 0.5, out=out, BLOCK=128)
    library = torch.library.Library("mine", "DEF")
    library.define("double(Tensor a) -> ()")
    launcher = in_file("/site-packages/triton/runtime/jit.py", source, kernel=b"in_operator")["launcher"]
    library.impl("double", lambda a: launcher(lambda _: (8,))(a, out), "CPU")
    source = "def run(self, *args, grid, stream): gpu.play_launch(b'triton_poi_fused_embedding_0', 500)"
    inductors = in_file("/site-packages/torch/_inductor/triton_heuristics.py", source)["run"]
    indices, table, rows = torch.empty(10, dtype=torch.int64), torch.empty(50000, 64), torch.empty(10, 64)
    for _ in range(CALLS):
        torch.ops.mine.double(data)
        inductors(None, indices, table, rows, 640, grid=(5,), stream=0)


def launch_like_cupy(kernel, *parameters):
    held = [(ctypes.c_int64 * len(words))(*words) for words in parameters]
    sizes = (ctypes.c_size_t * (len(held) + 1))(*map(ctypes.sizeof, held))
    gpu.play_launch_with(kernel, 100, (ctypes.c_void_p * len(held))(*map(ctypes.addressof, held)), sizes)


def cupy():
    """An array is its address, its count, its sizes and its strides. A loop is its count, its sizes and an index."""
    side, count = 4096, 1 << 24
    a, b, c = ([address, count, side, side, 4 * side, 4] for address in (1 << 30, 2 << 30, 3 << 30))
    row, loop = [4 << 30, count, side, side, 0, 4], [count, side, side, 0, 0]
    for _ in range(CALLS):
        launch_like_cupy(b"cupy_add__float32_float32_float32", a, row, b, loop)
        launch_like_cupy(b"cupy_multiply__float32_float_float32", b, [7], c, loop)
        launch_like_cupy(b"cupy_sum", c, [5 << 30, 1], loop, [1])
        launch_like_cupy(b"mandelbrot", a, b, loop)
        launch_like_cupy(b"not_cupys", [1, 2, 3, 4], [5, 6, 7])


if sys.argv[1] == "cupy":
    ctypes.CDLL(sys.argv[2])
else:
    os.environ["ROOFLINE_TRACE_CPU_TENSORS"] = "1"
    import torch
    overrides, stand_ins = torch.library.Library("aten", "IMPL"), {}
gpu.play_start()
globals()[sys.argv[1]]()
gpu.play_wait()
