"""Reads `logdiff.toml`, and applies options over it."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from logdiff.errors import ConfigError
from logdiff.settings.alerts import AlertOptions
from logdiff.settings.align import AlignOptions
from logdiff.settings.compare import CompareOptions
from logdiff.settings.evaluate import EvaluateOptions
from logdiff.settings.findings import FindingOptions
from logdiff.settings.input import InputOptions, parse_dimensions
from logdiff.settings.learn import LearnOptions
from logdiff.settings.naming import NamingOptions
from logdiff.settings.quality import QualityOptions
from logdiff.settings.rules import RuleOptions
from logdiff.settings.section import Section
from logdiff.settings.triage import TriageOptions
from logdiff.settings.upkeep import UpkeepOptions
from logdiff.settings.workflows import WorkflowOptions

DEFAULT_FILE = Path("logdiff.toml")


class Settings(Section):
    """All settings; each section of `logdiff.toml` is an attribute."""

    store: str = Field(
        default="logdiff-store", min_length=1, description="A directory or an s3:// URL."
    )
    input: InputOptions = Field(default_factory=InputOptions)
    naming: NamingOptions = Field(default_factory=NamingOptions)
    learn: LearnOptions = Field(default_factory=LearnOptions)
    align: AlignOptions = Field(default_factory=AlignOptions)
    evaluate: EvaluateOptions = Field(default_factory=EvaluateOptions)
    compare: CompareOptions = Field(default_factory=CompareOptions)
    findings: FindingOptions = Field(default_factory=FindingOptions)
    rules: RuleOptions = Field(default_factory=RuleOptions)
    workflows: WorkflowOptions = Field(default_factory=WorkflowOptions)
    quality: QualityOptions = Field(default_factory=QualityOptions)
    triage: TriageOptions = Field(default_factory=TriageOptions)
    alerts: AlertOptions = Field(default_factory=AlertOptions)
    upkeep: UpkeepOptions = Field(default_factory=UpkeepOptions)

    @model_validator(mode="before")
    @classmethod
    def _move_dimensions(cls, values: Any) -> Any:
        """Merge the section [dimensions] into `input.dimensions`, which takes precedence."""
        if not isinstance(values, dict) or "dimensions" not in values:
            return values
        values = dict(values)
        options = values.get("input", {})
        if isinstance(options, InputOptions):
            options = options.model_dump(exclude_unset=True)
        if isinstance(options, dict):
            dimensions = parse_dimensions(values.pop("dimensions"))
            dimensions = dimensions | parse_dimensions(options.get("dimensions", {}))
            values["input"] = options | {"dimensions": dimensions}
        return values


def load_settings(
    config: Settings | str | PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """Read `config`, or else `logdiff.toml` if there is one.

    `overrides` has dotted keys such as `input.format`; a value of None overrides nothing.
    """
    path = DEFAULT_FILE if config is None or isinstance(config, Settings) else Path(config)
    if isinstance(config, Settings):
        values = config.model_dump(exclude_unset=True)
    else:
        values = _read_toml(path) if config is not None or path.exists() else {}
    set_overrides = {key: value for key, value in (overrides or {}).items() if value is not None}
    for key, value in set_overrides.items():
        *sections, name = key.split(".")
        table = values
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise ConfigError(f"{path}: {section} must be a section, written [{section}].")
        table[name] = value
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(part for part in problem["loc"] if isinstance(part, str)) or "dimensions"
        origin = f"{path}: " if key not in set_overrides and path.exists() else ""
        raise ConfigError(origin + _describe_error(key, problem)) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig").replace("\u00a0", " "))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        escapes = "\\" in str(error) or "hex value" in str(error)
        advice = "; write patterns and Windows paths in 'single quotes'" if escapes else ""
        raise ConfigError(f"{path}: {error}{advice}.") from None


def _describe_error(key: str, problem: ErrorDetails) -> str:
    if problem["type"] == "extra_forbidden":
        matches = get_close_matches(key.lower(), [*_list_keys(Settings), "dimensions"], n=1)
        return f"unknown setting {key}" + (f"; did you mean {matches[0]}?" if matches else ".")
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return (
        f"{key}: {cause}."
        if problem["type"] == "value_error"
        else (f"{key} is {problem['input']!r}: {cause}.")
    )


def _list_keys(section: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in section.model_fields.items():
        keys.append(name)
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            keys += [f"{name}.{key}" for key in _list_keys(field.annotation)]
    return keys
