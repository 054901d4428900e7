"""Which code is the user's own, and what a function of theirs says and refers to."""

import ast
import dis
import json
import linecache
import site
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any


def is_users_module(name: str) -> bool:
    """One that is not on the disk, such as a notebook, is theirs too."""
    package = name.partition(".")[0]
    if package == "rljax":
        return False
    if isinstance(module := sys.modules.get(package), ModuleType):
        place = vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), None)
    else:
        found = find_spec(package) if package.isidentifier() else None
        place = found.origin if found and found.has_location else None
    if place is None:
        return package not in sys.stdlib_module_names
    return package in _installed_from_a_folder() or not _is_in_a_library(str(place))


@cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [Path(folder).resolve() for folder in folders]


@cache
def _is_in_a_library(file: str) -> bool:
    path = Path(file).resolve()
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return installed or any(map(path.is_relative_to, _library_folders()))


@cache
def _installed_from_a_folder() -> set[str]:
    """The packages that `pip install .` has copied among the libraries."""
    packages = set()
    for folder in _library_folders():
        for note in folder.glob("*.dist-info/direct_url.json"):
            files = note.with_name("RECORD")
            if "dir_info" in json.loads(note.read_bytes()) and files.exists():
                lines = files.read_text("utf-8").splitlines()
                packages |= {x.split(",")[0].split("/")[0].removesuffix(".py") for x in lines}
    return packages


def text_of(code: CodeType) -> str:
    """Its syntax, without comments and layout, which is the same on every Python.

    Where there is none, or the file has changed since it was imported, its bytecode stands in.
    """
    linecache.checkcache(code.co_filename)
    lines = "".join(linecache.getlines(code.co_filename))
    codes, nodes = _compiled(lines)
    fitting = [node for node in nodes.get(code.co_firstlineno, ()) if _holds(node, code)]
    if code in codes and fitting:
        return ascii(_syntax(fitting[-1]))
    return repr([_steps(inner) for inner in nested(code)])


def nested(code: CodeType) -> Iterator[CodeType]:
    """Itself, and the functions and classes that it defines."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def global_names(code: CodeType) -> set[tuple[str, ...]]:
    """Each that it reads, with the attributes that it then takes, as in `(config, PAY)`."""
    chains: list[list[str]] = []
    for inner in nested(code):
        chain: list[str] = []
        for step in _instructions(inner):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                chains.append(chain := [step.argval])
            elif step.opname == "LOAD_ATTR":
                chain.append(step.argval)
            else:
                chain = []
    return set(map(tuple, chains))


def imports(code: CodeType) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each module that it imports when it runs, with any leading dots, and the names it takes."""
    for steps in map(_instructions, nested(code)):
        for index, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                level, names = (earlier.argval for earlier in steps[index - 2 : index])
                yield "." * level + step.argval, names or ()


def _syntax(node: Any) -> Any:
    """Without the empty fields and texts, which differ from one Python to the next."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.JoinedStr):
        return "f", [part for part in map(_syntax, node.values) if part != ""]
    if isinstance(node, ast.AST):
        fields = {
            name: _syntax(part) for name, part in ast.iter_fields(node) if part not in (None, [])
        }
        return type(node).__name__, sorted(fields.items())
    return list(map(_syntax, node)) if isinstance(node, list) else node


def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def _steps(code: CodeType) -> list[tuple[str, Any]]:
    def plain(value: Any) -> Any:
        if isinstance(value, frozenset):
            return sorted(map(repr, value))
        return None if isinstance(value, CodeType) else value

    return [(step.opname, plain(step.argval)) for step in _instructions(code)]


@lru_cache(64)
def _compiled(source: str) -> tuple[set[CodeType], dict[int, list[Any]]]:
    """A file's code objects, and its functions by their first lines, the outer ones first."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            codes = set(nested(compile(tree, "", "exec", dont_inherit=True)))
    except SyntaxError, ValueError:
        return set(), {}
    nodes: dict[int, list[Any]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(x.lineno for x in (node, *getattr(node, "decorator_list", ())))
            nodes.setdefault(first, []).append(node)
    return codes, nodes


def _holds(node: Any, code: CodeType) -> bool:
    """Several lambdas may share a line, so the columns of the code must lie in this one's body."""
    if not isinstance(node, ast.Lambda):
        return node.name == code.co_name
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans: list[Any] = [
        ((line, column), (last_line, last_column))
        for step in _instructions(code)
        for line, last_line, column, last_column in [step.positions or (None,) * 4]
        if last_column and step.opname != "RETURN_VALUE"
    ]
    return bool(spans) and all(start <= first and last <= end for first, last in spans)
