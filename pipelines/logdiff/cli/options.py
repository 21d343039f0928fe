"""Options that override settings, declared once and shared between commands."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

Command = Callable[..., None]

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]


@dataclass(frozen=True)
class SettingOverride:
    """The option `flag` overrides the setting `key`, such as `input.format`."""

    flag: str
    key: str
    help: str
    type: Any = str
    metavar: str | None = None

    @property
    def parameter(self) -> str:
        return self.key.replace(".", "_")


STORE_OPTION = SettingOverride(
    "--store",
    "store",
    "Directory or s3:// URL of the store. [default: logdiff-store]",
    metavar="DIR|URL",
)
_CONFIG_OPTION = SettingOverride(
    "--config", "config", "Settings file. [default: logdiff.toml]", Path, "FILE"
)


def with_settings(*overrides: SettingOverride) -> Callable[[Command], Command]:
    """Add --config and `overrides` to a command, which receives the result as `settings`."""

    def decorate_command(command: Command) -> Command:
        @wraps(command)
        def run_command(**arguments: Any) -> None:
            from logdiff.settings import load_settings

            values = {override.key: arguments.pop(override.parameter) for override in overrides}
            settings = load_settings(arguments.pop(_CONFIG_OPTION.parameter), values)
            command(settings=settings, **arguments)

        # `Settings` is imported only when a command runs, so its annotation stays unresolved.
        signature = inspect.signature(command, annotation_format=Format.FORWARDREF)
        declared = [p for p in signature.parameters.values() if p.name != "settings"]
        parameters = [*declared, *map(_build_parameter, (*overrides, _CONFIG_OPTION))]
        run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run_command.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters
        }
        return run_command

    return decorate_command


def _build_parameter(override: SettingOverride) -> inspect.Parameter:
    option = typer.Option(
        override.flag, help=override.help, metavar=override.metavar, show_default=False
    )
    return inspect.Parameter(
        override.parameter,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[override.type | None, option],
    )
