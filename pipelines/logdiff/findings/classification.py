"""The kind, key and sentence of a change in structure. This never decides what is raised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from logdiff.features.kinds import SKIP_KINDS, FeatureKind
from logdiff.features.parameters import MIN_COVERAGE
from logdiff.findings.changes import AttributedChange
from logdiff.findings.contexts import Context, Neighbours
from logdiff.findings.event_graph import EventGraph
from logdiff.findings.finding import FindingKey
from logdiff.formatting import (
    choose_verb_form,
    format_after,
    format_before,
    format_count,
    format_list,
    format_percent,
    format_rename,
    quote_name,
)
from logdiff.settings.findings import Kind

_MAX_LISTED_ALTERNATIVES = 4


@dataclass(frozen=True)
class Description:
    kind: Kind
    key: FindingKey
    text: str  # A sentence without its capital and its full stop.
    events: Sequence[str]


class StructureClassifier:
    """Describes one change, whose lead lies in `context`."""

    def __init__(self, change: AttributedChange, context: Context, graph: EventGraph) -> None:
        self._change, self._context, self._graph = change, context, graph
        self._space, self._name = graph.space, graph.space.get_name
        skipped = change.list_typical(FeatureKind.SKIPPED)
        self._skipped = graph.order_events(skipped, context.branch.mode)

    def describe(self) -> Description:
        lead = self._change.lead
        if lead.kind == FeatureKind.NEW_EVENT:
            description = self._describe_new_events()
        elif lead.kind == FeatureKind.ADDED:
            description = self._describe_added([lead.first, *self._change.list_typical(lead.kind)])
        elif lead.kind == FeatureKind.MOVED:
            description = self._describe_move(lead.first)
        elif lead.kind == FeatureKind.SWAPPED:
            description = self._describe_swap(lead.first, lead.second)
        elif lead.kind in SKIP_KINDS:
            description = self._describe_skip()
        else:
            description = self._describe_new_edge(lead.first, lead.second)
        if self._change.has_alternatives:
            count = format_count(self._change.overlaps[lead], "trace")
            text = f"traces take one of several new paths; in {count}, {description.text}"
            return replace(description, text=text)
        return description

    def _list_names(self, events: Sequence[int]) -> list[str]:
        return [name for event in dict.fromkeys(events) if (name := self._name(event)) is not None]

    def _format_position(self, following: Neighbours) -> str:
        previous = self._context.previous
        if previous.is_fixed:
            return format_after(self._name(previous.mode))
        if following.is_fixed:
            return format_before(self._name(following.mode))
        return f"in several places, most often {format_after(self._name(previous.mode))}"

    def _describe_new_events(self) -> Description:
        change = self._change
        new = list(dict.fromkeys([change.lead.first, *change.list_typical(FeatureKind.NEW_EVENT)]))
        old = [code for event in new if (code := self._space.get_renamed_code(event)) is not None]
        if len(new) == len(old) == 1 and not self._skipped:
            old_name, new_name = self._space.names[old[0]], self._space.names[new[0]]
            text = format_rename(old_name, new_name, partly=self._graph.is_observed(old[0]))
            if change.rename_count > 1:
                text += (
                    ", and the same edit is made to "
                    f"{format_count(change.rename_count - 1, 'more event')}"
                )
            return Description(
                Kind.RENAMED, (Kind.RENAMED, old_name, new_name), text, [old_name, new_name]
            )
        return self._describe_added(new, old)

    def _describe_added(self, added: Sequence[int], renamed: Sequence[int] = ()) -> Description:
        context, names = self._context, self._list_names(added)
        # At a branch the cheapest repair is a guess, so the counts say which way lost its traces.
        skipped, branch = self._skipped, context.branch.mode
        if (
            skipped
            and context.branch.is_fixed
            and not self._graph.is_concurrent(branch, skipped[0])
        ):
            diverted = self._graph.find_diverted_successor(branch)
            if diverted is not None and diverted not in skipped:
                skipped = [diverted]
        removed = [e for e in (*skipped, *renamed) if e not in (*added, self._space.boundary)]
        key, position = (Kind.ADDED, *sorted(names)), self._format_position(context.next)
        if removed:
            verb, removed_names = (
                choose_verb_form(names, "takes", "take"),
                self._list_names(removed),
            )
            text = (
                f"{format_list(names)} {verb} the place of {format_list(removed_names)} {position}"
            )
            text += self._graph.format_repeats(added, removed)
            return Description(Kind.REPLACED, key, text, names + removed_names)
        text = f"{format_list(names)} {choose_verb_form(names, 'is', 'are')} added {position}"
        if (
            len(names) == 1
            and added[0] in context.previous.frequent | context.next.frequent
            and not self._space.rare_mask[added[0]]
        ):
            text = f"{quote_name(names[0])} is repeated more often than in the reference"
        return Description(Kind.ADDED, key, text + self._graph.format_repeats(added, ()), names)

    def _describe_move(self, event: int) -> Description:
        name, former = self._space.names[event], self._change.former_branch
        text = f"{quote_name(name)} now comes {self._format_position(self._context.next)}"
        if former is not None and former != self._context.previous.mode:
            text += f", not {format_after(self._name(former))}"
        return Description(Kind.MOVED, (Kind.MOVED, name), text, [name])

    def _describe_swap(self, first: int, second: int) -> Description:
        names = self._list_names([first, second])
        text = f"{quote_name(names[0])} now comes before {quote_name(names[-1])}, not after it"
        return Description(Kind.MOVED, (Kind.MOVED, *names), text, names)

    def _describe_new_edge(self, source: int, target: int) -> Description:
        graph, names = self._graph, self._list_names([target, source])
        if source == target != self._space.boundary:
            return self._describe_added([target])
        for kind, first, second, _ in (self._change.lead, *self._change.typical):
            is_reversed = graph.get_edge_rate(second, first) > 1 - MIN_COVERAGE
            if (
                kind == FeatureKind.NEW_EDGE
                and is_reversed
                and self._space.boundary not in (first, second)
            ):
                return self._describe_swap(first, second)
        if len(names) < 2 or target in graph.list_events_between(source, target):
            return self._describe_skip()
        text = f"a new path leads from {quote_name(names[1])} to {quote_name(names[0])}"
        return Description(Kind.ADDED, (Kind.ADDED, *names), text, names)

    def _describe_skip(self) -> Description:
        previous, current, graph = self._context.previous, self._context.current, self._graph
        source, target = self._name(previous.mode), self._name(current.mode)
        lead, skipped = self._change.lead, self._skipped
        if lead.kind == FeatureKind.SKIPPED and lead.first not in skipped:
            skipped = [lead.first, *skipped]
        names = self._list_names(skipped)
        key: FindingKey = (Kind.SKIPPED, names[0] if names else None)
        if previous.is_fixed or current.is_fixed:
            key = (
                Kind.SKIPPED,
                source if previous.is_fixed else "*",
                target if current.is_fixed else "*",
            )
        if target is None and current.is_fixed:
            text = (
                "the trace ends early, "
                f"{'' if previous.is_fixed else 'most often '}{format_after(source)}"
            )
            text += f", without {format_list(names)}" if names else ""
            return Description(Kind.SKIPPED, key, text, names or self._list_names([previous.mode]))
        verb = choose_verb_form(names, "is", "are")
        if names and graph.is_concurrent(previous.mode, current.mode, *skipped):
            return Description(
                Kind.SKIPPED, (Kind.SKIPPED, *names), f"{format_list(names)} {verb} skipped", names
            )
        usual = [
            (event, rate)
            for event, rate in graph.list_successors(self._context.branch.mode)
            if event != current.mode and rate >= (1 - MIN_COVERAGE) / 3
        ][:_MAX_LISTED_ALTERNATIVES]
        # At a branch, the cheapest way through need not be the one that was lost.
        is_guess = len(usual) > 1 and previous.is_fixed and current.is_fixed
        if names and (not is_guess or graph.is_only_way_to(skipped[-1], current.mode)):
            text = f"{format_list(names)} {verb} skipped {self._format_position(current)}"
            return Description(Kind.SKIPPED, key, text, names)
        ends = self._list_names([previous.mode, current.mode])
        if not (previous.is_fixed and current.is_fixed):
            return Description(
                Kind.SKIPPED, key, f"events are skipped {self._format_position(current)}", ends
            )
        text = f"{quote_name(target)} now comes directly {format_after(source)}"
        others = self._list_names([event for event, _ in usual])
        if usual:
            options = ", ".join(
                f"{quote_name(self._name(e))} ({format_percent(r)})" for e, r in usual
            )
            text += f", {choose_verb_form(usual, 'without', 'with none of')} {options}"
        return Description(Kind.SKIPPED, key, text, [*others, *ends, *names])
