"""Programs as users write them, each with a fixed twin. Importing a case's other libraries is part of the case."""

import sys
from typing import Any

import numpy as np
import torch
from planting import Loop, main


def transformer(layers: int = 6, width: int = 768) -> Any:
    layer = torch.nn.TransformerEncoderLayer(width, 12, 4 * width, 0.0, batch_first=True, device="cuda")
    return torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)


def fp32(fixed: bool) -> Loop:
    """Training in PyTorch's default precision."""
    torch.backends.cuda.matmul.allow_tf32 = fixed
    model, x = transformer(), torch.randn(16, 512, 768, device="cuda")
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step() -> None:
        loss = model(x).square().mean()  # <- fp32
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return 20, step


def promoted(fixed: bool) -> Loop:
    """A table made by NumPy is double, and makes what it touches double."""
    at = np.arange(1024)
    bias = torch.from_numpy(-0.01 * np.abs(at[:, None] - at[None, :])).cuda()
    bias = bias.bfloat16() if fixed else bias
    q = torch.randn(8, 12, 1024, 64, device="cuda", dtype=torch.bfloat16)

    def step() -> object:
        scores = q @ q.transpose(-1, -2)
        weights = (scores + bias).softmax(-1)  # <- promoted
        return weights.to(q.dtype) @ q
    return 200, step


def pointwise(fixed: bool) -> Loop:
    """A hand-written activation: each operator is a pass over memory."""
    x = torch.randn(64 << 20, device="cuda")

    def step() -> object:
        if fixed:
            return torch.nn.functional.gelu(x, approximate="tanh")
        return 0.5 * x * (1 + torch.tanh(0.79788 * (x + 0.044715 * x * x * x)))  # <- pointwise
    return 300, step


def layout(fixed: bool) -> Loop:
    """Mixed-precision convolutions on NCHW tensors."""
    import torchvision
    order = torch.channels_last if fixed else torch.contiguous_format
    model = torchvision.models.resnet50().cuda().to(memory_format=order)
    x = torch.randn(128, 3, 224, 224, device="cuda").to(memory_format=order)

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(x).float().square().mean()  # <- layout
        loss.backward()
    return 15, step


class Noise:
    def __len__(self) -> int:
        return 1 << 20

    def __getitem__(self, index: int) -> Any:
        return np.sort(np.random.default_rng(index).random((128, 768), np.float32) ** 2.2)  # <- loader


def loader(fixed: bool) -> Loop:
    """Samples are prepared in the training process."""
    batches = iter(torch.utils.data.DataLoader(Noise(), 32, num_workers=8 if fixed else 0, pin_memory=True))
    model = transformer(3).bfloat16()
    return 60, lambda: model(next(batches).cuda(non_blocking=True).bfloat16().repeat(10, 1, 1)).mean().backward()


def phases(fixed: bool) -> Loop:
    """Healthy training, then a validation loop that reads each sample back. The time is an epoch's."""
    model, x = transformer().bfloat16(), torch.randn(32, 512, 768, device="cuda", dtype=torch.bfloat16)

    def epoch() -> None:
        for _ in range(15):
            model(x).float().square().mean().backward()
        with torch.no_grad():
            for _ in range(4):
                errors = model(x).float().square().mean(-1).flatten()[:4096]
                if fixed:
                    errors.sum().item()
                else:
                    sum(error.item() for error in errors)  # <- phases
    return 3, epoch


def decode(fixed: bool) -> Loop:
    """One token at a time. The fixed twin replays a graph, and must not be told to use one."""
    model = transformer(24, 1536).bfloat16().eval()
    x = torch.randn(1, 1, 1536, device="cuda", dtype=torch.bfloat16)

    def step() -> None:
        with torch.no_grad():
            model(x)  # <- decode
    if not fixed:
        return 150, step
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return 150, graph.replay


def kmeans(fixed: bool) -> Loop:
    """Distances by broadcasting: a temporary 64 times the size of the data."""
    import cupy as cp
    points, centres = cp.random.rand(500_000, 32, dtype=cp.float32), cp.random.rand(64, 32, dtype=cp.float32)

    def step() -> object:
        if fixed:
            return ((centres * centres).sum(1) - 2 * (points @ centres.T)).argmin(1)
        return ((points[:, None, :] - centres[None, :, :]) ** 2).sum(2).argmin(1)  # <- kmeans
    return 30, step


def forgotten(fixed: bool) -> Loop:
    """The heavy part was never moved to the GPU."""
    where = "cuda" if fixed else "cpu"
    features, head = torch.nn.Linear(4096, 4096, device=where), torch.nn.Linear(4096, 10, device="cuda")
    x = torch.randn(256, 4096, device=where)

    def step() -> object:
        with torch.no_grad():
            hidden = features(x)  # <- forgotten
            return head(hidden.cuda())
    return 60, step


def logged(fixed: bool) -> Loop:
    """Healthy. Reading the loss every tenth step costs nothing."""
    model, x = transformer().bfloat16(), torch.randn(32, 512, 768, device="cuda", dtype=torch.bfloat16)
    count = iter(range(sys.maxsize))

    def step() -> None:
        loss = model(x).float().square().mean()  # <- logged
        loss.backward()
        if next(count) % 10 == 0 and not fixed:
            loss.item()
    return 60, step


main([fp32, promoted, pointwise, layout, loader, phases, decode, kmeans, forgotten, logged], torch.cuda.synchronize)
