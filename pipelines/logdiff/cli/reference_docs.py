"""The page of commands and settings, from their own help. `make docs` writes it to docs/."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from typer.main import get_command

import logdiff
from logdiff.cli import app
from logdiff.cli.input_options import INPUT_OPTIONS
from logdiff.settings import Settings

_PAGE_HEADER = """# Commands and settings

`make docs` generates this page from the commands' help and the settings' descriptions.

Settings are read from `logdiff.toml` in the working directory, or from `--config FILE`. Options
override them, and an unknown key is an error. `--store` names the store. `--json` prints a line of
JSON per row to standard output; progress and messages go to standard error. `logdiff --version`
prints the version.

`diff`, `run` and `compare` exit with 0 for pass, 1 for fail, 2 for an error and 3 for unknown.
`test` exits with 1 if a test fails. Other commands exit with 0 or 2.
"""
_COMMON_FLAGS = {"--config", "--store", "--json", "--help"}
_INPUT_FLAGS = {override.flag for override in INPUT_OPTIONS}


def render_reference() -> str:
    inputs = [f"| `{o.flag}` | `{o.key}` | {_escape_cell(o.help)} |" for o in INPUT_OPTIONS]
    lines = [
        _PAGE_HEADER,
        "## Commands",
        *_describe_commands("logdiff", get_command(app)),
        "\n## Input options\n\n| Option | Setting | Meaning |\n|---|---|---|",
        *inputs,
        "\n## Python\n\n| Name | Purpose |\n|---|---|",
        *(
            f"| `logdiff.{name}` | {_get_summary_line(getattr(logdiff, name))} |"
            for name in logdiff.__all__
        ),
        "\n## Settings",
        *_describe_settings("", Settings),
    ]
    return "\n".join(lines) + "\n"


def _describe_commands(name: str, command: Any) -> Iterator[str]:
    if hasattr(command, "commands"):
        for child in command.commands.items():
            yield from _describe_commands(f"{name} {child[0]}", child[1])
        return
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    options = [p for p in command.params if p not in arguments and p.opts[0] not in _COMMON_FLAGS]
    reads_logs = {option.opts[0] for option in options} >= _INPUT_FLAGS
    yield f"\n### {name}\n\n{' '.join(command.help.split())}"
    if reads_logs:
        yield "It takes the [input options](#input-options)."
        options = [option for option in options if option.opts[0] not in _INPUT_FLAGS]
    rows = [(p.metavar or p.name.upper(), p.help) for p in arguments]
    rows += [(", ".join([*p.opts, *p.secondary_opts]), p.help) for p in options]
    if rows:
        yield "\n| Argument | Meaning |\n|---|---|"
        yield from (f"| `{flag}` | {_escape_cell(text)} |" for flag, text in rows)


def _describe_settings(name: str, section: type[BaseModel]) -> Iterator[str]:
    if name:
        yield f"\n### [{name}]\n\n{_get_summary_line(section)}"
    yield "\n| Key | Default | Meaning |\n|---|---|---|"
    sections = {}
    for key, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            sections[f"{name}.{key}".lstrip(".")] = field.annotation
            continue
        default = to_jsonable_python(field.get_default(call_default_factory=True))
        default_text = "" if default in (None, [], {}) else f"`{_escape_cell(json.dumps(default))}`"
        yield f"| `{key}` | {default_text} | {_escape_cell(field.description)} |"
    for child in sections.items():
        yield from _describe_settings(*child)


def _get_summary_line(documented: object) -> str:
    return _escape_cell((documented.__doc__ or "").split("\n\n")[0])


def _escape_cell(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", "\\|")


if __name__ == "__main__":
    print(render_reference(), end="")
