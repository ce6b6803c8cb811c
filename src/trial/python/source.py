"""A file of Python, with the few kinds of edit that fixes are made of. Whatever is not edited keeps its bytes."""

import ast
import codecs
import difflib
import os
from typing import Iterator, List, Optional, Sequence, Tuple, Union

Scope = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
Placed = Union[ast.stmt, ast.expr, ast.keyword]


class NoSafeEdit(Exception):
    pass


def called_name(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


class Source:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.path, self.original = path, file.read()
        self.mark = codecs.BOM_UTF8 if self.original.startswith(codecs.BOM_UTF8) else b""
        self.newline = b"\r\n" if b"\r\n" in self.original else b"\n"
        self.load(self.original[len(self.mark):])

    def load(self, text: bytes) -> None:
        """Each edit makes all earlier nodes stale."""
        self.tree = ast.parse(text)
        self.text, self.lines = text, text.splitlines(keepends=True)
        self.parents = {child: parent for parent in ast.walk(self.tree) for child in ast.iter_child_nodes(parent)}

    def content(self) -> bytes:
        return self.mark + self.text

    def offset(self, line: int, column: int = 0) -> int:
        return sum(map(len, self.lines[:line - 1])) + column

    def span(self, node: Placed) -> Tuple[int, int]:
        return self.offset(node.lineno, node.col_offset), self.offset(node.end_lineno or 0, node.end_col_offset or 0)

    def splice(self, start: int, end: int, text: bytes) -> None:
        self.load(self.text[:start] + text + self.text[end:])

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """From the node itself outwards."""
        yield node
        if node in self.parents:
            yield from self.around(self.parents[node])

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(one for one in self.around(node) if isinstance(one, ast.stmt))

    def function_of(self, node: ast.AST) -> str:
        return next((getattr(one, "name", "<lambda>") for one in self.around(node) if isinstance(one, Scope)),
                    "<module>")

    def loops_around(self, node: ast.AST) -> List[Union[ast.For, ast.While]]:
        """Those in its own function, from the innermost."""
        return [one for one in self.around(node) if isinstance(one, (ast.For, ast.While))
                and self.function_of(one) == self.function_of(node)]

    def block_of(self, statement: ast.stmt) -> List[ast.stmt]:
        blocks = (value for _, value in ast.iter_fields(self.parents[statement]) if isinstance(value, list))
        return next(block for block in blocks if statement in block)

    def calls(self, *names: str) -> List[ast.Call]:
        found = [node for node in ast.walk(self.tree) if isinstance(node, ast.Call)
                 and (called_name(node) in names or ast.unparse(node.func) in names)]
        return sorted(found, key=self.span)

    def indent_of(self, statement: ast.stmt) -> bytes:
        indent = self.lines[statement.lineno - 1][:statement.col_offset]
        if indent.strip() or not self.lines[statement.lineno - 1][len(indent):].strip():
            raise NoSafeEdit("the statement shares its line with another")
        return indent

    def insert(self, statement: ast.stmt, code: str, after: bool = False) -> None:
        at = self.offset((statement.end_lineno or 0) + 1 if after else statement.lineno)
        gap = b"" if at == 0 or self.text[:at].endswith(b"\n") else self.newline
        self.splice(at, at, gap + self.indent_of(statement) + code.encode() + self.newline)

    def remove(self, statement: ast.stmt) -> None:
        start, end = self.span(statement)
        after = self.offset((statement.end_lineno or 0) + 1)
        is_alone = not self.text[self.offset(statement.lineno):start].strip() and b";" not in self.text[end:after]
        if is_alone and len(self.block_of(statement)) > 1:
            self.splice(self.offset(statement.lineno), after, b"")
        else:
            self.splice(start, end, b"pass")

    def enclose(self, statements: Sequence[ast.stmt], header: str) -> None:
        if any(isinstance(node, (ast.Constant, ast.JoinedStr)) and node.lineno != node.end_lineno
               for statement in statements for node in ast.walk(statement)):
            raise NoSafeEdit("indenting would change a string of several lines")
        indent = self.indent_of(statements[0])
        first, last = statements[0].lineno, statements[-1].end_lineno or 0
        more = b"\t" if b"\t" in indent else b"    "
        body = b"".join(more + line if line.strip() else line for line in self.lines[first - 1:last])
        self.splice(self.offset(first), self.offset(last + 1), indent + header.encode() + self.newline + body)

    def keyword(self, call: ast.Call, name: str) -> Optional[ast.keyword]:
        return next((one for one in call.keywords if one.arg == name), None)

    def set_keyword(self, call: ast.Call, name: str, value: str) -> None:
        present = self.keyword(call, name)
        if present:
            if ast.unparse(present.value) != ast.unparse(ast.parse(value)):
                self.splice(*self.span(present.value), value.encode())
            return
        arguments: List[Placed] = [*call.args, *call.keywords]
        closing = self.span(call)[1] - 1
        end = max((self.span(one)[1] for one in arguments), default=closing)
        rest = self.text[end:closing].partition(b"#")[0]
        end += rest.rfind(b")") + 1  # The last argument may be in brackets of its own.
        self.splice(end, end, f"{', ' * bool(arguments)}{name}={value}".encode())

    def after_imports(self, code: str) -> None:
        """After the line that imports torch, since a program may set variables that it reads before that."""
        self.import_torch()
        self.insert(next(one for one in self.tree.body if binds_torch(one)), code, after=True)

    def import_torch(self) -> None:
        if any(map(binds_torch, self.tree.body)):
            return
        imports = [one for one in self.tree.body if isinstance(one, (ast.Import, ast.ImportFrom))]
        if not imports:
            raise NoSafeEdit("the file imports nothing")
        frameworks = [one for one in imports if any(word in ast.unparse(one) for word in ("torch", "transformers"))]
        self.insert((frameworks or imports)[0], "import torch", after=True)

    def diff(self, name: str) -> bytes:
        before, after = (text.splitlines(keepends=True) for text in (self.original, self.content()))
        lines = difflib.diff_bytes(difflib.unified_diff, before, after, os.fsencode(f"a/{name}"),
                                   os.fsencode(f"b/{name}"))
        return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def binds_torch(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import) and any(
        (alias.asname or alias.name.partition(".")[0]) == "torch" for alias in statement.names)
