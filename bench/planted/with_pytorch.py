"""Planted causes in PyTorch."""

import torch
from planting import LARGE, Loop, main, think


def small_copies(fixed: bool) -> Loop:
    host, gpu = torch.rand(8192), torch.empty(8192, device="cuda")
    pairs = [(gpu, host)] if fixed else list(zip(gpu.split(64), host.split(64)))
    data = torch.rand(LARGE, device="cuda")
    return 60, lambda: ([to.copy_(piece) for to, piece in pairs], data.sin_())  # <- small-copies


def pageable_memory(fixed: bool) -> Loop:
    host = torch.rand(4096, 4096, pin_memory=fixed)
    weights = torch.rand(4096, 1024, device="cuda")
    return 25, lambda: host.cuda() @ weights  # <- pageable-memory


def transfer_bound(fixed: bool) -> Loop:
    host, gpu = torch.rand(LARGE, pin_memory=True), torch.rand(LARGE, device="cuda")
    return 40, gpu.sin_ if fixed else lambda: host.copy_(gpu.copy_(host).sin_())  # <- transfer-bound


def launch_bound(fixed: bool) -> Loop:
    data = torch.rand(1 << 18, device="cuda")
    pieces = [data] if fixed else data.split(1024)

    def step() -> None:
        for piece in pieces:
            piece.sin_()  # <- launch-bound
    return 100, step


def sync_in_loop(fixed: bool) -> Loop:
    data = torch.rand(2 * LARGE, device="cuda")

    def step() -> object:
        think(100e-6)
        loss = data.sin_().sum()
        return loss if fixed else loss.item()  # <- sync-in-loop
    return 500, step


def alloc_in_loop(fixed: bool) -> Loop:
    data = torch.rand(LARGE // 2, device="cuda")
    return 200, lambda: (data.sin().shape, fixed or torch.cuda.empty_cache())  # <- alloc-in-loop


def host_bound(fixed: bool) -> Loop:
    data = torch.rand(2048, 2048, device="cuda")

    def step() -> object:
        think(0 if fixed else 3e-3)
        return data @ data
    return 50, step


def healthy(_: bool) -> Loop:
    """Training, with the loss read at each step as most programs do."""
    layers = [layer for _ in range(3) for layer in (torch.nn.Linear(4096, 4096, device="cuda"), torch.nn.GELU())]
    model = torch.nn.Sequential(*layers).bfloat16()
    batch = torch.randn(16384, 4096, device="cuda", dtype=torch.bfloat16)

    def step() -> object:
        model.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        for weights in model.parameters():
            weights.data.add_(weights.grad, alpha=-1e-3)
        return loss.item()
    return 250, step


def new_shapes(_: bool) -> Loop:
    """The most that noting shapes can cost."""
    data, lengths = torch.rand(1 << 16, device="cuda"), iter(range(1, 1 << 16))
    return 55_000, lambda: data[:next(lengths)].sin_()


main([small_copies, pageable_memory, transfer_bound, launch_bound, sync_in_loop, alloc_in_loop, host_bound, healthy,
      new_shapes], torch.cuda.synchronize)
