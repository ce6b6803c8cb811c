"""Writes each fix into copies of a program's own files, as its libraries would have it.

Usage: edits.py REPORT FOLDER FIX[=NUMBER]...
REPORT is what sitecustomize.py saw. FOLDER gets the copies, `patch`, and `edits.json` with the path of each copy's
original, or with the `obstacle` to the last fix.
"""

import ast
import json
import os
import sys
from typing import Any, Callable, Dict, Iterator, List, Tuple

from source import NoSafeEdit, Source

ARGUMENTS = ("TrainingArguments", "Seq2SeqTrainingArguments", "SFTConfig")


class Program:
    """Only files in and below the current folder are edited, since the patch is applied there."""

    def __init__(self, report: Dict[str, Any]) -> None:
        self.report = report
        self.sources = {path: Source(path) for path in report["files"]
                        if path.endswith(".py") and not os.path.relpath(path).startswith(os.pardir + os.sep)}
        # Edits move lines, so each loader is known by its place among its file's.
        self.loaders = {(source, index) for path, line in report["loaders"] for source in self.sources.values()
                        for index, call in enumerate(source.calls("DataLoader"))
                        if source.path == path and call.lineno <= line <= (call.end_lineno or 0)}

    def main(self) -> Source:
        if self.report["main"] not in self.sources:
            raise NoSafeEdit("its main script is not in this folder")
        return self.sources[self.report["main"]]

    def set_keywords(self, names: Tuple[str, ...], **values: str) -> bool:
        """In each call of those names. False if there is none."""
        for source in self.sources.values():
            for index in range(len(source.calls(*names))):
                for name, value in values.items():
                    source.set_keyword(source.calls(*names)[index], name, value)
        return any(source.calls(*names) for source in self.sources.values())

    def models(self) -> Iterator[Tuple[Source, str, Callable[[], List[ast.Call]]]]:
        """Each model's file and name, and a function that finds its calls anew."""
        sites = [site for site in self.report["models"] if site["file"] in self.sources]
        if not sites:
            raise NoSafeEdit("no line of the program calls the model by a name")
        for site in sites:
            def calls(site: Dict[str, str] = site) -> List[ast.Call]:
                source = self.sources[site["file"]]
                return [call for call in source.calls(site["name"]) if source.function_of(call) == site["function"]]
            if calls():
                yield self.sources[site["file"]], site["name"], calls

    def prepare_models(self, method: str) -> None:
        """Calls it on each model, before the loop that calls that or else where that is made."""
        for source, name, calls in self.models():
            if method.startswith("to("):
                source.import_torch()
            loops = source.loops_around(calls()[0])
            made = [node for node in ast.walk(source.tree)
                    if isinstance(node, ast.Assign) and name in map(ast.unparse, node.targets)]
            if not loops and not made:
                raise NoSafeEdit(f"there is no one place where {name} is made")
            source.insert(loops[-1] if loops else max(made, key=source.span), f"{name}.{method}", after=not loops)


def allow_tf32(program: Program, _: str) -> None:
    if not program.set_keywords(ARGUMENTS, tf32="True"):
        program.main().after_imports('torch.set_float32_matmul_precision("high")')


def runs_backward(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Attribute) and node.attr == "backward" for node in ast.walk(statement))


def is_autocast(node: ast.AST) -> bool:
    return isinstance(node, ast.With) and any("autocast" in ast.unparse(item) for item in node.items)


def autocast(program: Program, _: str) -> None:
    """The loss goes under it too, since that has to take BF16 and FP32 together."""
    if program.set_keywords(ARGUMENTS, bf16="True") or (
            program.report["trains"] and program.set_keywords(("Trainer",), precision='"bf16-mixed"')):
        return
    for source, _, calls in program.models():
        source.import_torch()
        for index in range(len(calls())):
            statement = source.statement(calls()[index])
            if any(map(is_autocast, source.around(statement))):
                continue
            if runs_backward(statement):
                raise NoSafeEdit("one statement runs both the forward and the backward pass")
            rest = source.block_of(statement)[source.block_of(statement).index(statement):]
            count = next((at for at, one in enumerate(rest) if runs_backward(one)), 1)
            source.enclose(rest[:count], 'with torch.autocast("cuda", dtype=torch.bfloat16):')


def compile_model(program: Program, _: str) -> None:
    if not program.set_keywords(ARGUMENTS, torch_compile="True"):
        program.prepare_models("compile()")


def compile_graphs(program: Program, _: str) -> None:
    program.prepare_models('compile(mode="reduce-overhead")')
    source, _, calls = next(program.models())
    if source.loops_around(calls()[0]):
        source.import_torch()
        source.insert(source.loops_around(calls()[0])[0].body[0], "torch.compiler.cudagraph_mark_step_begin()")


def add_workers(program: Program, count: str) -> None:
    """A loader that was not seen is left alone, since each worker would read all of an iterable data set."""
    if program.set_keywords(ARGUMENTS, dataloader_num_workers=count):
        return
    for source, index in program.loaders:
        source.set_keyword(source.calls("DataLoader")[index], "num_workers", count)
        source.set_keyword(source.calls("DataLoader")[index], "pin_memory", "True")


def fuse_optimizer(program: Program, _: str) -> None:
    names = ("Adam", "AdamW", "SGD")
    if any(source.keyword(call, "foreach") for source in program.sources.values() for call in source.calls(*names)):
        program.set_keywords(names, foreach="None")
    if not program.set_keywords(names, fused="True"):
        program.set_keywords(ARGUMENTS, optim='"adamw_torch_fused"')


def stop_checkpointing(program: Program, _: str) -> None:
    for source in program.sources.values():
        for _call in source.calls("gradient_checkpointing_enable"):
            source.remove(source.statement(source.calls("gradient_checkpointing_enable")[0]))
        if any(source.keyword(call, "gradient_checkpointing") for call in source.calls(*ARGUMENTS)):
            program.set_keywords(ARGUMENTS, gradient_checkpointing="False")


EDITS: Dict[str, Callable[[Program, str], object]] = {
    "tf32": allow_tf32,
    "autocast": autocast,
    "compile": compile_model,
    "compile-graphs": compile_graphs,
    "loader-workers": add_workers,
    "fused-optimizer": fuse_optimizer,
    "no-checkpointing": stop_checkpointing,
    "channels-last": lambda program, _: program.prepare_models("to(memory_format=torch.channels_last)"),
    "other-attention": lambda program, _: program.main().after_imports("torch.backends.cuda.enable_cudnn_sdp(False)"),
    "half-adapters": lambda program, _: program.set_keywords(("get_peft_model",), autocast_adapter_dtype="False"),
    "static-cache": lambda program, _: program.set_keywords(("generate",), cache_implementation='"static"')}


def edit(program: Program, fixes: List[str]) -> None:
    for fix in fixes:
        name, _, number = fix.partition("=")
        before = [source.text for source in program.sources.values()]
        EDITS[name](program, number)
        if before == [source.text for source in program.sources.values()]:
            raise NoSafeEdit("the call that it would change is not in the program's own files")


def main() -> None:
    report, folder, *fixes = sys.argv[1:]
    outcome: Dict[str, object] = {}
    try:
        with open(report) as file:
            program = Program(json.load(file))
        edit(program, fixes)
        edited = [source for source in program.sources.values() if source.content() != source.original]
        for index, source in enumerate(edited):
            with open(os.path.join(folder, str(index)), "wb") as copy:
                copy.write(source.content())
        with open(os.path.join(folder, "patch"), "wb") as patch:
            patch.writelines(source.diff(os.path.relpath(source.path)) for source in edited)
        outcome["originals"] = [source.path for source in edited]
    except NoSafeEdit as obstacle:
        outcome["obstacle"] = str(obstacle)
    except SyntaxError:
        outcome["obstacle"] = "the edited file would not be valid Python"
    with open(os.path.join(folder, "edits.json"), "w") as file:
        json.dump(outcome, file)


if __name__ == "__main__":
    main()
