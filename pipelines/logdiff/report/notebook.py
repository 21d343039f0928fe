"""Results and models as HTML for a notebook's output cell."""

from logdiff.automata import Model
from logdiff.automata.model import as_automaton
from logdiff.formatting import format_count
from logdiff.report.limits import PageLimits
from logdiff.report.model_graph import build_model_graph
from logdiff.report.page import render_template
from logdiff.report.path_encoding import PathEncoder
from logdiff.report.summary import BatchSummary


def render_result_html(summary: BatchSummary, report: str) -> str:
    return render_template("notebook_result.html", summary=summary, report=report)


def render_model_html(model: Model) -> str:
    automaton, limits = as_automaton(model), PageLimits()
    coder = PathEncoder(limits)
    graph = build_model_graph(automaton, coder.encode_event, limits.transitions)
    size = (
        f"{format_count(automaton.states, 'state')}, "
        f"{format_count(automaton.transitions, 'transition')}"
    )
    caption = f"{type(model).__name__}: {size}"
    page = render_template(
        "model.html", caption=caption, content={"model": graph, "names": coder.names}
    )
    return render_template("notebook_model.html", caption=caption, page=page)
