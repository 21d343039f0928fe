"""Resolves the `config` and keyword arguments of the API functions to settings."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import reduce
from os import PathLike, fspath

from logdiff.errors import ConfigError
from logdiff.settings import Settings, load_settings

# Settings, the path of a settings file, or None for `logdiff.toml` if there is one.
Config = Settings | str | PathLike[str] | None

INPUT_SECTIONS = ("input", "naming")


def resolve_settings(
    config: Config,
    store: str | PathLike[str] | None = None,
    options: Mapping[str, object] | None = None,
    sections: Sequence[str] = (),
) -> Settings:
    """Load `config`, and override `store` and the setting that each key of `options` names.

    A key must name a setting of `sections`, which are those that the caller uses. If several
    have it, the first applies.
    """
    defaults = Settings.model_construct()
    keys = {
        name: f"{section}.{name}"
        for section in reversed(sections)
        for name in type(reduce(getattr, section.split("."), defaults)).model_fields
    }
    overrides: dict[str, object] = {"store": None if store is None else fspath(store)}
    for name, value in (options or {}).items():
        if name not in keys:
            matches = get_close_matches(name, keys, n=1)
            raise ConfigError(
                f"unknown option {name}: this function takes the settings of "
                + ", ".join(f"[{section}]" for section in sections)
                + (f"; did you mean {matches[0]}?" if matches else ".")
            )
        overrides[keys[name]] = value
    return load_settings(config, overrides)
