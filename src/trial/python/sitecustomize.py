"""Times the steps of a PyTorch program that `roofline try` runs, and notes the value that each one gives.

Python loads this at its start. It changes no arithmetic, but it seeds the generators and keeps the run off the network.
"""

import atexit
import functools
import importlib.util
import json
import os
import random
import socket
import sys
import sysconfig
import time
from typing import Any, Callable, Dict, List, Optional, Tuple

REPORT = os.environ.get("ROOFLINE_TRIAL_REPORT", "")
SEED = int(os.environ.get("ROOFLINE_TRIAL_SEED", "0"))
HERE = os.path.dirname(os.path.abspath(__file__))

WARM_STEPS, CHECKED_STEPS, WATCHED_STEPS = 4, 25, 2
BLOCK_S, FEWEST_BLOCKS, MOST_S = 0.2, 4, 15
LEAST_S = float(os.environ.get("ROOFLINE_TRIAL_SECONDS", "3"))


def is_users(path: str) -> bool:
    is_installed = "-packages/" in path or path.startswith((HERE, sysconfig.get_path("stdlib")))
    return not is_installed and os.path.isfile(path)


class Steps:
    """A block is a run of steps with a wait for the GPU at each end."""

    def __init__(self) -> None:
        self.process = os.getpid()
        self.marker: Optional[object] = None  # What ends each step: the first optimizer, or else a model.
        self.count, self.warm_steps = 0, WARM_STEPS
        self.first_s = self.block_s = self.warm_s = 0.0
        self.block_start = 0
        self.blocks: List[Tuple[int, float]] = []
        self.values: List[Any] = []
        self.models: List[Dict[str, str]] = []
        self.loaders: List[Tuple[str, int]] = []  # The lines that make those which workers can serve.
        self.trains = self.generates = self.is_done = False

    def begin(self) -> None:
        self.first_s = self.first_s or time.perf_counter()

    def note(self, value: Any) -> None:
        if len(self.values) <= self.count < CHECKED_STEPS and not is_capturing():
            self.values.append(value.detach().float().abs().mean())

    def end(self, marker: object) -> None:
        self.marker = marker if self.marker is None else self.marker
        if marker is not self.marker or self.is_done or is_capturing():
            return
        self.count += 1
        if self.count == self.warm_steps:
            self.block_s, self.block_start = settled_s(), self.count
            self.warm_s = self.block_s - self.first_s
        elif self.block_start and time.perf_counter() - self.block_s >= BLOCK_S:
            now_s = settled_s()
            self.blocks.append((self.count - self.block_start, now_s - self.block_s))
            self.block_s, self.block_start = now_s, self.count
            timed_s = sum(seconds for _, seconds in self.blocks)
            is_checked = self.count >= CHECKED_STEPS or not self.values or timed_s >= MOST_S
            if len(self.blocks) >= FEWEST_BLOCKS and timed_s >= LEAST_S and is_checked:
                self.report()

    def report(self) -> None:
        if self.is_done or not self.blocks or os.getpid() != self.process or os.environ.get("RANK", "0") != "0":
            return
        self.is_done = True
        cuda = sys.modules["torch"].cuda
        values = [float(value) for value in self.values]
        paths = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
        report = {"python": sys.executable, "blocks": self.blocks, "warm_s": self.warm_s, "warm_steps": self.warm_steps,
                  "values": [value if abs(value) < float("inf") else None for value in values], "trains": self.trains,
                  "peak_bytes": cuda.max_memory_allocated() if cuda.is_initialized() else 0,
                  "generates": self.generates, "models": self.models, "loaders": self.loaders,
                  "main": os.path.realpath(getattr(sys.modules["__main__"], "__file__", "")),
                  "files": sorted(os.path.realpath(path) for path in paths if isinstance(path, str) and is_users(path))}
        with open(f"{REPORT}.part", "w") as file:
            json.dump(report, file)
        os.replace(f"{REPORT}.part", REPORT)


steps = Steps()


def is_capturing() -> bool:
    cuda = sys.modules["torch"].cuda
    return bool(cuda.is_initialized() and cuda.is_current_stream_capturing())


def settled_s() -> float:
    cuda = sys.modules["torch"].cuda
    if cuda.is_initialized():
        cuda.synchronize()
    return time.perf_counter()


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """`around` gets the original, and then the call's arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        return around(original, *arguments, **options)
    setattr(owner, name, wrapper)


def name_in(frame: Any, model: Any) -> Optional[str]:
    """An expression by which that frame reaches the model."""
    scope = {**frame.f_globals, **frame.f_locals}
    own = getattr(scope.get("self"), "__dict__", {})
    scope.update({f"self.{name}": value for name, value in {**own, **own.get("_modules", {})}.items()})
    names = [name for name, value in scope.items() if value is model]
    return next((name for name in names if name.rpartition(".")[2] in frame.f_code.co_names + frame.f_code.co_varnames),
                None)


def first_tensor(value: Any) -> Any:
    if isinstance(value, sys.modules["torch"].Tensor):
        return value if value.is_floating_point() else None
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ()
    return next((tensor for tensor in map(first_tensor, parts) if tensor is not None), None)


def watch_models(torch: Any) -> None:
    """Only outermost calls pass through here, so that layers cost nothing more and a compiler never sees it."""
    original = torch.nn.Module.__call__

    def call(model: Any, *arguments: Any, **options: Any) -> Any:
        has_weights = next(model.parameters(), None) is not None
        frame = sys._getframe(1)
        if has_weights:
            steps.begin()
        if has_weights and steps.count < WATCHED_STEPS and is_users(frame.f_code.co_filename):
            site = {"file": os.path.realpath(frame.f_code.co_filename), "function": frame.f_code.co_name,
                    "name": name_in(frame, model) or ""}
            steps.models += [site] if site["name"] and site not in steps.models else []
        torch.nn.Module.__call__ = original
        try:
            output = original(model, *arguments, **options)
        finally:
            if steps.count < WATCHED_STEPS or not (steps.trains or steps.generates):
                torch.nn.Module.__call__ = call
        if has_weights and not (steps.trains or steps.generates):
            tensor = first_tensor(output)
            if tensor is not None and steps.marker in (None, model):
                steps.note(tensor)
            steps.end(model)
        return output
    torch.nn.Module.__call__ = call


def start_anew() -> None:
    """Calls of a model were taken for the steps until now."""
    steps.marker, steps.count, steps.block_start = None, 0, 0
    steps.blocks, steps.values = [], []


def note_backward(backward: Any, tensor: Any, *arguments: Any, **options: Any) -> Any:
    if not steps.trains:
        steps.trains = True
        start_anew()
    steps.note(tensor)
    return backward(tensor, *arguments, **options)


def note_optimizer(start: Any, *arguments: Any, **options: Any) -> None:
    if not steps.trains:
        steps.trains = True
        start_anew()
    start(*arguments, **options)


def note_loader(start: Any, loader: Any, *arguments: Any, **options: Any) -> None:
    """The batches that are made during the warm-up would make the next steps seem fast."""
    start(loader, *arguments, **options)
    maker = sys._getframe(2)
    while maker.f_back and maker.f_code.co_name == "__init__" and not is_users(maker.f_code.co_filename):
        maker = maker.f_back
    if not isinstance(loader.dataset, sys.modules["torch"].utils.data.IterableDataset):
        steps.loaders.append((os.path.realpath(maker.f_code.co_filename), maker.f_lineno))
    if not steps.block_start:
        steps.warm_steps = max(steps.warm_steps, loader.num_workers * (loader.prefetch_factor or 0) + WARM_STEPS)


def watch_torch(torch: Any) -> None:
    torch.manual_seed(SEED)
    wrap(torch, "manual_seed", lambda original, seed: original(int(seed) + SEED))
    wrap(torch.Tensor, "backward", note_backward)
    wrap(torch.optim.Optimizer, "__init__", note_optimizer)
    wrap(torch.utils.data.DataLoader, "__init__", note_loader)
    optimizers = sys.modules["torch.optim.optimizer"]
    optimizers.register_optimizer_step_post_hook(lambda optimizer, *_: steps.end(optimizer))
    watch_models(torch)
    atexit.register(steps.report)


def note_generating(generate: Any, *arguments: Any, **options: Any) -> Any:
    if not (steps.generates or steps.trains):
        steps.generates = True
        start_anew()
    steps.begin()
    tokens = generate(*arguments, **options)
    if not steps.trains:
        steps.end(generate)
    return tokens


def disable_wandb(init: Any, *arguments: Any, **options: Any) -> Any:
    return init(*arguments, **{**options, "mode": "disabled"})


AFTER_IMPORT: Dict[str, Callable[[Any], object]] = {
    "torch": watch_torch,
    "numpy.random": lambda module: module.seed(SEED),
    "transformers.generation.utils": lambda module: wrap(module.GenerationMixin, "generate", note_generating),
    "wandb": lambda module: wrap(module, "init", disable_wandb)}


class Finder:
    """Lets the usual finders find a module, and acts once it has been run."""

    def __init__(self) -> None:
        self.finding = ""

    def find_spec(self, name: str, *_: Any) -> Any:
        if name not in AFTER_IMPORT or name == self.finding:
            return None
        self.finding = name
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.finding = ""

        def execute(original: Any, module: Any) -> None:
            original(module)
            if module.__name__ == name:
                AFTER_IMPORT.pop(name, id)(module)
        if spec and spec.loader:
            wrap(spec.loader, "exec_module", execute)
        return spec


def stay_local(connect: Any, own: socket.socket, address: Any) -> Any:
    """A tracker's server may be on this host too, so only sockets that are files are allowed."""
    if own.family != socket.AF_UNIX:
        raise ConnectionRefusedError("a trial of roofline may not use the network")
    return connect(own, address)


def load_users_own() -> None:
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != HERE]
    ours = sys.modules.pop("sitecustomize")
    if importlib.util.find_spec("sitecustomize"):
        importlib.import_module("sitecustomize")
    sys.modules.setdefault("sitecustomize", ours)


load_users_own()
random.seed(SEED)
wrap(socket.socket, "connect", stay_local)
wrap(socket.socket, "connect_ex", stay_local)
sys.meta_path.insert(0, Finder())
