"""The `[alerts]` section."""

from pydantic import Field, SecretStr, field_validator

from logdiff.settings.section import Section


class AlertOptions(Section):
    """Where new and regressed findings are sent."""

    urls: tuple[SecretStr, ...] = Field(
        default=(),
        description="Apprise URLs; with none, alerts are off. `${NAME}` stands for that "
        "environment variable, which keeps secrets out of this file.",
    )
    report_url: str | None = Field(
        default=None, description="Where the store is served to readers, for links to its pages."
    )

    @field_validator("urls", mode="before")
    @classmethod
    def _validate_urls(cls, value: object) -> object:
        # Pydantic's own message would quote the value, secret and all.
        urls = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(url, str | SecretStr) for url in urls):
            raise ValueError("write a list of URLs, each in quotes")
        return urls
