"""`logdiff.toml` as typed options, one module per section."""

from logdiff.settings.file import Settings, load_settings

__all__ = ["Settings", "load_settings"]
