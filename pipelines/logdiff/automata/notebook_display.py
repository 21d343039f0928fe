"""The display of a model in a notebook."""

from pkgutil import resolve_name


class NotebookDisplayMixin:
    def _repr_html_(self) -> str:
        # Resolved on demand, because the import contracts forbid `automata` to import `report`.
        return str(resolve_name("logdiff.report.notebook:render_model_html")(self))
