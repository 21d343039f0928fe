"""Self-contained pages: a template, with its styles, scripts and data inside it.

A template extends base.html. Everything that it prints is escaped. To draw a graph:

    {% block scripts %}
      {{ scripts("d3", "dagre") }} {{ data("model", model) }}
      <script type="module">
        import { readEmbedded } from "embedded";
        import { drawGraph } from "graph";
        drawGraph(document.querySelector("#drawing"), readEmbedded("model"));
      </script>
    {% endblock %}
"""

from base64 import b64encode
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import to_json

from logdiff.report import titles

_REPORT_DIRECTORY = Path(__file__).parent
_VENDOR = _REPORT_DIRECTORY / "vendor"
_VENDOR_MODULES = {
    "htm": _VENDOR / "htm/htm.module.js",
    "preact": _VENDOR / "preact/preact.mjs",
    "preact/hooks": _VENDOR / "preact/hooks.mjs",
}


def render_template(template: str, **context: object) -> str:
    """Render `templates/<template>` with `context`."""
    return _get_environment().get_template(template).render(context)


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_REPORT_DIRECTORY / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        styles=_embed_styles,
        scripts=_embed_scripts,
        data=_embed_data,
        format_title=titles.format_batch_title,
    )
    return environment


def _embed_styles(*names: str) -> Markup:
    sheets = (_read_text(_REPORT_DIRECTORY / "styles" / f"{name}.css") for name in names)
    return Markup(f"<style>\n{''.join(sheets)}</style>")


@cache
def _embed_scripts(*libraries: str) -> Markup:
    """Embed `libraries` as globals, and every file of scripts/ as a module named by its stem."""
    modules = _VENDOR_MODULES | {
        path.stem: path for path in sorted(_REPORT_DIRECTORY.glob("scripts/*.js"))
    }
    imports = {
        name: f"data:text/javascript;base64,{b64encode(path.read_bytes()).decode()}"
        for name, path in modules.items()
    }
    licences = (
        f"{path.parent.name}\n{_read_text(path)}" for path in sorted(_VENDOR.glob("*/LICENSE"))
    )
    parts = [
        f'<script type="text/plain" id="licences">\n{"".join(licences)}</script>',
        f'<script type="importmap">{to_json({"imports": imports}).decode()}</script>',
        *(
            f"<script>{_read_text(_VENDOR / name / f'{name}.min.js')}</script>"
            for name in libraries
        ),
    ]
    return Markup("\n".join(parts))


def _embed_data(name: str, value: object) -> Markup:
    # Without a "<", no log text can end the element.
    text = to_json(value, inf_nan_mode="null").decode().replace("<", "\\u003c")
    return Markup('<script type="application/json" id="{}">{}</script>').format(name, Markup(text))


def _read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
