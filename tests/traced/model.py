"""A small model of PyTorch's own modules, whose operators launch kernels on the fake."""

import ctypes
import os
import sys
import time
import warnings

os.environ["ROOFLINE_TRACE_CPU_TENSORS"] = "1"
warnings.simplefilter("ignore")
torch = __import__("torch")
gpu = ctypes.CDLL(os.environ["FAKE_CUPTI"])


def as_library(source, path):
    """Code that seems to be an installed package's."""
    scope = {"gpu": gpu, "torch": torch}
    exec(compile(source, f"/site-packages/{path}", "exec"), scope)
    return scope


operators = torch.library.Library("aten", "IMPL")
for name, function in as_library("""
table = {"mm": lambda a, b: run(b"ampere_sgemm_128x64_nn", a.numel() * b.shape[1] // 10 ** 7, a.new_empty(len(a), b.shape[1])),
         "tanh": lambda x: run(b"tanh_kernel", 20, torch.empty_like(x)),
         "tanh_backward": lambda x, _: run(b"tanh_backward_kernel", 30, torch.empty_like(x))}
def run(name, time_us, result): return (gpu.play_launch(name, time_us), result)[1]
""", "torch/stand_in.py")["table"].items():
    operators.impl(name, function, "CPU")

Block = as_library("""
class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.act, self.down = torch.nn.Linear(512, 2048, False), torch.nn.Tanh(), torch.nn.Linear(2048, 512, False)
    def forward(self, x):
        return self.down(self.act(self.up(x)))
""", "zoo/modeling.py")["Block"]


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(Block() for _ in range(3))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)  # <- layers
        return x


class Blur(torch.nn.Module):
    def forward(self, index):
        gpu.play_compute(5000)  # <- transform
        return index


class Images:
    blur = Blur()

    def __len__(self):
        return 200

    def __getitem__(self, index):
        return self.blur(index)


def trains():
    optimizer = torch.optim.SGD(list(model.parameters())[:1], lr=0.1)
    batch = torch.empty(1024, 512)
    for _ in range(12):
        model.zero_grad()
        result = model(batch)
        result.backward(result.detach())
        optimizer.step()
        time.sleep(0.02)


def workers():
    for _ in torch.utils.data.DataLoader(Images(), 2, num_workers=1, multiprocessing_context="fork"):
        gpu.play_launch(b"relax_kernel", 500)


torch.set_num_threads(1)
model = Net()
gpu.play_start()
globals()[sys.argv[1]]()
gpu.play_wait()
