"""Write api.md from the public names' signatures and docstrings: python docs/make_api.py"""

import dataclasses
import inspect
from functools import cached_property
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).with_name("api.md")
MODULES = (
    "dsm", "dsm.shape", "dsm.surface.closest", "dsm.surface.cloud",
    "dsm.building.classic", "dsm.fitting.classic", "dsm.io", "dsm.interop",
    "dsm.analysis", "dsm.image", "dsm.head", "dsm.features.face", "dsm_viewer",
)  # fmt: skip
HEAD = """# API reference

`python docs/make_api.py` makes this page from the docstrings. [Python](python.md) has examples.
"""


def page():
    lines, listed = [HEAD], set()
    for module in map(import_module, MODULES):
        lines.append(f"## `{module.__name__}`\n\n{inspect.getdoc(module).splitlines()[0]}\n")
        for name, thing in public(module):
            if (inspect.isclass(thing) or inspect.isroutine(thing)) and thing not in listed:
                listed.add(thing)
                lines += [entry(name, thing), *members(thing)]
        lines.append("")
    return "\n".join(lines).rstrip() + "\n"


def public(module):
    """What `__all__` lists, or else what the module defines. Functions come before types."""
    own = (n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__)
    names = getattr(module, "__all__", None) or [name for name in own if name[0] != "_"]
    pairs = [(name, getattr(module, name)) for name in names]
    return sorted(pairs, key=lambda pair: inspect.isclass(pair[1]))


def members(thing):
    for name, member in vars(thing).items() if inspect.isclass(thing) else ():
        if name[0] == "_" or name in inspect.get_annotations(thing):
            continue
        if isinstance(member, property | cached_property):
            yield f"  - `.{name}`: {text(member)}"
        elif inspect.isfunction(method := getattr(thing, name)):
            yield "  " + entry(f".{name}", method)


def entry(name, thing):
    if inspect.isclass(thing) and not dataclasses.is_dataclass(thing):
        return f"- `{name}`: {text(thing)}"
    signature = inspect.signature(thing)
    parameters = [
        parameter.replace(annotation=parameter.empty, default=shown(parameter.default))
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    result = signature.return_annotation
    gives = f" → `{result.__name__}`" if dataclasses.is_dataclass(result) else ""
    return f"- `{name}{inspect.Signature(parameters)}`{gives}: {text(thing)}"


def shown(default):
    """A default that is a function or an object is shown by name, not by address."""
    if isinstance(default, bool | int | float | str | tuple | None | type):
        return default
    return type("Named", (), {"__repr__": lambda _: getattr(default, "__name__", "...")})()


def text(thing):
    """The docstring on one line, after those of the dataclasses that it extends."""
    parents = [c for c in getattr(thing, "__mro__", ())[:0:-1] if dataclasses.is_dataclass(c)]
    return " ".join(" ".join(each.__doc__ or "" for each in [*parents, thing]).split())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
