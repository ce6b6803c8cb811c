"""Programs for check_frameworks.py. A line that a report must name ends with an arrow and the program's name."""

import os
import sys
import time


def network(width=2048):
    import torch
    layers = [layer for _ in range(3) for layer in (torch.nn.Linear(width, width), torch.nn.GELU())]
    return torch, torch.nn.Sequential(*layers).cuda(), torch.randn(4096, width, device="cuda")


def ranges():
    torch, model, batch = network()
    for epoch in range(2):
        with torch.cuda.nvtx.range(f"fit {epoch}"):
            for _ in range(20):
                loss = model(batch).square().mean()  # <- ranges
                loss.backward()
        with torch.profiler.record_function("score"), torch.no_grad():
            for _ in range(20):
                model(batch).argmax(1)


def endless():
    torch, model, batch = network()
    while not os.path.exists("stop"):
        model(batch).square().mean().backward()  # <- endless
    print("finished")


def resumes():
    torch, model, batch = network(512)
    done = torch.load("checkpoint.pt")["steps"] if os.path.exists("checkpoint.pt") else 0
    for rows in torch.utils.data.DataLoader(batch.cpu(), batch_size=256, num_workers=2, pin_memory=True):
        model(rows.cuda()).t().contiguous().cumsum(0).sum().item()
        done += 1
        torch.save({"steps": done}, "next.pt")
        os.replace("next.pt", "checkpoint.pt")


def profiled():
    torch, model, batch = network()
    for _ in range(10):
        model(batch).sum().item()
    with torch.profiler.profile():
        model(batch).sum().backward()
    print(model(batch).isfinite().all().item())


def triton_constant():
    import torch
    import triton
    global tl
    import triton.language as tl

    @triton.jit
    def shift(data, BY: tl.constexpr):
        at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(data + at, tl.load(data + at) + BY)
    data = torch.rand(1 << 24, device="cuda")
    for step in range(20):
        shift[(data.numel() // 1024,)](data, time.time() + step)  # <- triton_constant


def jax_shapes():
    import jax
    import numpy
    soften = jax.jit(lambda x: jax.numpy.tanh(x) * 2)
    for step in range(30):
        soften(numpy.ones(100000 + step, "f")).block_until_ready()  # <- jax_shapes


def compiled():
    torch, model, batch = network()
    fast = torch.compile(model)
    for _ in range(40):
        loss = fast(batch).square().mean()  # <- compiled
        loss.backward()
    torch.cuda.synchronize()


def straggler():
    torch, model, batch = network(1024)
    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(model)
    for _ in range(25):
        time.sleep(0.06 * torch.distributed.get_rank())  # <- straggler
        model(batch).square().mean().backward()
    torch.distributed.destroy_process_group()


globals()[sys.argv[1]]()
