"""The commands and Python names of whichever dsm is installed, as plain values."""

import inspect
import re
from dataclasses import fields

from typer import Context
from typer.main import get_command

NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def commands(app):
    """For each command, such as "dsm image fit": what it requires, and the forms it accepts."""

    def walk(name, command):
        required, accepted, position = [], [], 0
        for parameter in command.params:
            spellings = parameter.opts + parameter.secondary_opts
            if parameter.param_type_name == "argument":
                position += 1
                spellings = [f"argument {position}"]
            if parameter.required:
                required.append(spellings[0])
            forms = _forms(parameter, Context(command))
            accepted += [f"{spelling}{form}" for spelling in spellings for form in forms]
        yield name, {"required": required, "accepted": accepted}
        for word, inner in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {word}", inner)

    return dict(walk("dsm", get_command(app)))


def _forms(parameter, context):
    if getattr(parameter, "is_flag", False):
        return [""]
    usage, _ = parameter.get_help_record(context)
    choices = re.search(r"[<\[]([a-z-]+(?:\|[a-z-]+)+)[>\]]", usage)
    forms = [f" {c}" for c in choices[1].split("|")] if choices else [" X" * abs(parameter.nargs)]
    return [*forms, " repeated"] if parameter.multiple or parameter.nargs < 0 else forms


def call(thing):
    """The parameters that may be given by position, those by name, and those that must be."""
    parameters = [p for p in inspect.signature(thing).parameters.values() if p.kind in NAMED]
    return {
        "positional": [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD],
        "named": [p.name for p in parameters],
        "required": [p.name for p in parameters if p.default is p.empty],
    }


def attributes(kind):
    """The names that a dataclass's instances have."""
    return {*dir(kind), *(field.name for field in fields(kind))}
