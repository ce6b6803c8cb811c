"""Programs on which no rule and no factor is tuned. Each fixed version follows the advice for its cause."""

import itertools
from typing import Any, Callable

import numpy as np
import torch
from planting import Loop, main, think
from torch import nn


def trainer(model: Any, loss: Callable[[], Any], **options: Any) -> Callable[[], Any]:
    optimizer = torch.optim.Adam(model.parameters(), 1e-5, **options)

    def step() -> Any:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        return value
    return step


def graphed(step: Callable[[], object]) -> Callable[[], object]:
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        step()
    return lambda: (graph.replay(), step)  # The step holds the tensors that the graph uses.


def mlp(width: int, depth: int) -> Any:
    return nn.Sequential(*[part for _ in range(depth) for part in (nn.Linear(width, width), nn.ReLU())]).cuda()


def convolutions(width: int, depth: int) -> Any:
    blocks = [(nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU()) for _ in range(depth)]
    return nn.Sequential(*itertools.chain(*blocks)).cuda().bfloat16()


def autoencoder(fixed: bool) -> Loop:
    torch.backends.cuda.matmul.allow_tf32 = fixed
    model, x = mlp(2048, 5), torch.randn(6144, 2048, device="cuda")
    step = trainer(model, lambda: nn.functional.mse_loss(model(x), x))  # <- autoencoder
    return 25, lambda: step().item()


def scoring(fixed: bool) -> Loop:
    """The host's own work hides most of what TF32 would save."""
    torch.backends.cuda.matmul.allow_tf32 = fixed
    queries, items = torch.randn(4096, 1024, device="cuda"), torch.randn(1024, 24576, device="cuda")

    def step() -> object:
        think(2e-3)
        return (queries @ items).amax(1)  # <- scoring
    return 80, step


def prefetching(fixed: bool) -> Loop:
    """Copies run ahead on a second stream, and limit the step once the matmul is fast."""
    torch.backends.cuda.matmul.allow_tf32 = fixed
    host, weights = torch.randn(4096, 4096, pin_memory=True), torch.randn(4096, 4096, device="cuda")
    side = torch.cuda.Stream()
    slots = itertools.cycle([(torch.empty_like(weights), torch.cuda.Event()) for _ in range(2)])

    def step() -> None:
        batch, is_free = next(slots)
        with torch.cuda.stream(side):
            side.wait_event(is_free)
            batch.copy_(host, non_blocking=True)
        torch.cuda.current_stream().wait_stream(side)
        torch.mm(batch, weights)  # <- prefetching
        is_free.record()
    return 100, step


class Spectra:
    def __len__(self) -> int:
        return 1 << 16

    def __getitem__(self, index: int) -> Any:
        signal = np.random.default_rng(index).standard_normal((16, 2048))  # <- spectra
        return np.abs(np.fft.fft(signal)).astype(np.float32)  # <- spectra


def spectra(fixed: bool) -> Loop:
    batches = iter(torch.utils.data.DataLoader(Spectra(), 16, num_workers=8 if fixed else 0))
    model = mlp(2048, 8).bfloat16()
    return 80, trainer(model, lambda: model(next(batches).cuda().bfloat16().repeat(64, 1, 1)).float().mean())


def metrics(fixed: bool) -> Loop:
    model, x = mlp(4096, 3).bfloat16(), torch.randn(2048, 4096, device="cuda", dtype=torch.bfloat16)
    train = trainer(model, lambda: model(x).float().mean(), fused=True)

    def step() -> object:
        think(0.7e-3)
        loss = train()
        return loss if fixed else loss.item()  # <- metrics
    return 120, step


def frames(fixed: bool) -> Loop:
    video = torch.rand(32, 32, 128, 128, pin_memory=fixed)
    model = convolutions(32, 2).requires_grad_(False).eval()
    return 50, lambda: model(video.cuda().bfloat16())  # <- frames


def reupload(fixed: bool) -> Loop:
    host = torch.randn(16384, 2048, dtype=torch.bfloat16).pin_memory()
    kept, model = host.cuda(), mlp(2048, 2).bfloat16()
    return 100, trainer(model, lambda: model(kept if fixed else host.cuda()).mean(), fused=True)  # <- reupload


def segmenter(fixed: bool) -> Loop:
    order = torch.channels_last if fixed else torch.contiguous_format
    model = convolutions(128, 4).to(memory_format=order)
    x = torch.randn(32, 128, 96, 96, device="cuda", dtype=torch.bfloat16).to(memory_format=order)
    return 30, trainer(model, lambda: model(x).mean())  # <- segmenter


def normalising(fixed: bool) -> Loop:
    x, gain = torch.randn(16384, 4096, device="cuda"), torch.rand(4096, device="cuda")

    def step() -> object:
        if fixed:
            return nn.functional.layer_norm(x, [4096], gain)
        centred = x - x.mean(1, keepdim=True)  # <- normalising
        return centred / (centred.square().mean(1, keepdim=True) + 1e-5).sqrt() * gain  # <- normalising
    return 200, step


def classes(fixed: bool) -> Loop:
    head = nn.Linear(1024, 21888 if fixed else 21841, device="cuda", dtype=torch.float16).requires_grad_(False)
    features = torch.randn(8192, 1024, device="cuda", dtype=torch.float16)
    return 120, lambda: head(features).argmax(1)  # <- classes


def weighting(fixed: bool) -> Loop:
    weights = torch.tensor(np.hanning(8192), device="cuda")
    weights = weights.float() if fixed else weights
    signals = torch.randn(8192, 8192, device="cuda")
    return 200, lambda: (signals * weights).cumsum(1)  # <- weighting


def tidying(fixed: bool) -> Loop:
    model, x = mlp(2048, 4).bfloat16(), torch.randn(16384, 2048, device="cuda", dtype=torch.bfloat16)
    step = trainer(model, lambda: model(x).mean(), fused=True)  # <- tidying
    return 40, lambda: (step(), fixed or torch.cuda.empty_cache())  # <- tidying


def whitening(fixed: bool) -> Loop:
    where = "cuda" if fixed else "cpu"
    x, basis = torch.randn(1024, 2048, device=where), torch.randn(2048, 2048, device=where)
    model = mlp(2048, 12).bfloat16().requires_grad_(False)
    return 50, lambda: model((x @ basis).cuda().bfloat16().repeat(8, 1))  # <- whitening


def recurrent(fixed: bool) -> Loop:
    cell, inputs = nn.GRUCell(256, 256).cuda().requires_grad_(False), torch.randn(20, 64, 256, device="cuda")

    def step() -> object:
        state = inputs.mean(0)
        for x in inputs:
            state = cell(x, state)  # <- recurrent
        return state.softmax(1)
    return 100, graphed(step) if fixed else step


def regression(fixed: bool) -> Loop:
    model, x = mlp(128, 6), torch.randn(512, 128, device="cuda")
    step = trainer(model, lambda: (model(x) - x).square().mean(), fused=True, capturable=True)  # <- regression
    return 100, graphed(step) if fixed else step


main([autoencoder, scoring, prefetching, spectra, metrics, frames, reupload, segmenter, normalising, classes,
      weighting, tidying, whitening, recurrent, regression], torch.cuda.synchronize)
