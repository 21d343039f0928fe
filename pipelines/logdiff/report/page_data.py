"""Reads from the store the data that a page's scripts render."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from logdiff.automata import Specification
from logdiff.automata.formats.native import from_json
from logdiff.report.batch import JsonObject, PublishedBatch
from logdiff.report.examples import ExampleMessages, build_example
from logdiff.report.facets import FilterableItems, count_cells
from logdiff.report.history import BatchHistory
from logdiff.report.limits import PageLimits, truncate_text
from logdiff.report.model_graph import build_model_graph
from logdiff.report.path_encoding import PathEncoder
from logdiff.report.titles import format_batch_title
from logdiff.report.weekly_volumes import read_merchant_weeks
from logdiff.store.records import FindingRecord

# Columns of runs and findings that the scripts do not use.
_UNUSED_COLUMNS = frozenset(
    ("batch_id", "publication", "workflow", "model", "finished_at", "variant_id", "reference_path")
)


def read_page_data(batch: PublishedBatch, limits: PageLimits) -> JsonObject:
    return _PageDataReader(batch, limits).read()


class _PageDataReader:
    def __init__(self, batch: PublishedBatch, limits: PageLimits) -> None:
        self.batch = batch
        self.limits = limits
        self.coder = PathEncoder(limits)
        self.filterable_items = FilterableItems()
        self.history = BatchHistory(batch)
        self.runs = {
            run.run_id: self._to_page_object(asdict(run)) for run in batch.runs[: limits.runs]
        }
        self.detailed_run_ids = list(self.runs)[: limits.detailed_runs]
        self.specifications = {
            run.run_id: specification
            for run in batch.runs[: len(self.detailed_run_ids)]
            if (specification := self._read_specification(run.model))
        }

    def read(self) -> JsonObject:
        findings, groups = self._select_findings(), self._select_groups()
        paths = self._select_paths([*findings, *groups])
        self._add_runs()
        self._add_paths(paths)
        self._add_groups(groups, paths)
        self._add_findings(findings, paths)
        if self.batch.workflow == "coverage":
            self._add_scenarios()
        overview = self.batch.has_all_runs and self.batch.workflow != "diff"
        return {
            "title": format_batch_title(self.batch.workflow, self.batch.day),
            "workflow": self.batch.workflow,
            "overview": overview,
            "batch_id": self.batch.id,
            "store": self.batch.store_name,
            "total_runs": len(self.batch.runs),
            "verdicts": Counter(run.verdict for run in self.batch.runs),
            "outcomes": self._add_weeks()
            if overview and self.batch.workflow == "merchants"
            else [],
            "runs": list(self.runs.values()),
            "batches": [
                {key: row[key] for key in ("batch_id", "day")} for row in self.history.batches
            ],
            "history": self._truncate_values(self.history.read_subject_runs(list(self.runs))),
            "checks": self._truncate_values(self.batch.fetch_rows("checks")),
            "facets": count_cells(self.batch, self.filterable_items, self.limits),
            "names": self.coder.names,
        }

    def _select_findings(self) -> list[JsonObject]:
        return self.batch.fetch_rows(
            "findings",
            runs=list(self.runs),
            detailed=self.detailed_run_ids,
            per_run=self._get_limit_per_run(self.limits.findings_per_category),
            total=self.limits.findings,
        )

    def _select_groups(self) -> list[JsonObject]:
        limit = self._get_limit_per_run(self.limits.paths)
        return self.batch.fetch_rows(
            "groups",
            detailed=self.detailed_run_ids,
            largest=limit - limit // 4,
            smallest=limit // 4,
        )

    def _select_paths(self, examples: list[JsonObject]) -> dict[tuple[str, int], JsonObject]:
        paths = self.batch.fetch_rows(
            "paths",
            detailed=self.detailed_run_ids,
            per_run=self._get_limit_per_run(self.limits.paths),
            example_runs=[example["run_id"] for example in examples],
            examples=[example["variant_id"] for example in examples],
        )
        return {_get_variant_key(path): path for path in paths}

    def _add_runs(self) -> None:
        for counts in self.batch.fetch_rows("finding_counts"):
            if entry := self.runs.get(counts.pop("run_id")):
                entry["counts"] = counts
        for similarity in self.batch.fetch_rows("similarity"):
            if entry := self.runs.get(similarity.pop("run_id")):
                entry["similarity"] = similarity
        for run_id in self.detailed_run_ids:
            self.runs[run_id].update(detailed=True, total_groups=0)
            self.filterable_items.add(self.runs[run_id], run_id)
        limit = self._get_limit_per_run(self.limits.transitions)
        for run in self.batch.runs:
            if specification := self.specifications.get(run.run_id):
                model = build_model_graph(specification.automaton, self.coder.encode_event, limit)
                self.runs[run.run_id]["model"] = model | {"file": run.model}

    def _add_weeks(self) -> list[str]:
        outcomes, weeks = read_merchant_weeks(self.batch)
        for run in self.batch.runs[: len(self.runs)]:
            self.runs[run.run_id].update(weeks.get(run.subject or "", {}))
        return [truncate_text(outcome, self.limits.characters) for outcome in outcomes]

    def _add_paths(self, paths: dict[tuple[str, int], JsonObject]) -> None:
        variants = [variant_id for _, variant_id in paths]
        rows = self.batch.fetch_rows(
            "path_findings", detailed=self.detailed_run_ids, variants=variants
        )
        finding_ids = {_get_variant_key(row): row["finding_ids"] for row in rows}
        for (run_id, variant_id), path in paths.items():
            if run_id not in self.detailed_run_ids:
                continue
            page_object = {
                "traces": path["traces"],
                "trace_ids": self._truncate_values(path["trace_ids"]),
                "moves": self.coder.encode(path["kinds"], path["events"]),
                "findings": finding_ids.get((run_id, variant_id), []),
            }
            path["index"] = self._append(run_id, "paths", page_object)
            self.filterable_items.add(page_object, run_id, variant_ids=[variant_id])

    def _add_groups(
        self, groups: list[JsonObject], paths: dict[tuple[str, int], JsonObject]
    ) -> None:
        for group in groups:
            page_object = {
                "traces": group["traces"],
                "path": paths[_get_variant_key(group)]["index"],
            }
            page_object["badges"] = [badge for badge in ("renamed", "relocated") if group[badge]]
            self._append(group["run_id"], "groups", page_object)
            self.runs[group["run_id"]]["total_groups"] = group["groups"]
            self.filterable_items.add(
                page_object, group["run_id"], variant_ids=group["variant_ids"]
            )

    def _add_findings(
        self, findings: list[JsonObject], paths: dict[tuple[str, int], JsonObject]
    ) -> None:
        trends = self.history.read_finding_rates([finding["finding_id"] for finding in findings])
        records = list(map(FindingRecord.from_row, findings))
        messages = ExampleMessages(self.batch, records)
        subjects = {run.run_id: run.subject for run in self.batch.runs}
        for finding, record in zip(findings, records, strict=True):
            run_id, finding_id = record.run_id, record.finding_id
            page_object = self._to_page_object(
                finding | {"message": messages.get_message(record, subjects[run_id])}
            )
            specification = self.specifications.get(run_id)
            page_object |= build_example(
                record, paths.get(_get_variant_key(finding)), specification, self.coder
            )
            page_object["trend"] = trends.get((subjects[run_id], finding_id), {})
            self._append(run_id, "findings", page_object)
            self.filterable_items.add(page_object, run_id, finding_id)

    def _add_scenarios(self) -> None:
        limit = self._get_limit_per_run(self.limits.findings_per_category)
        for scenario in self.batch.fetch_rows(
            "scenarios", detailed=self.detailed_run_ids, per_run=limit
        ):
            events, untested = scenario.pop("events"), scenario.pop("untested_step")
            kinds = ["added" if n == untested else "match" for n in range(1, len(events) + 1)]
            page_object = self._to_page_object(scenario) | {
                "moves": self.coder.encode(kinds, events)
            }
            self._append(scenario["run_id"], "scenarios", page_object)

    def _read_specification(self, name: str | None) -> Specification | None:
        content = self.batch.store.read_file(name) if name else None
        return from_json(content.decode(), str(name)) if content else None

    def _append(self, run_id: str, key: str, row: JsonObject) -> int:
        rows = self.runs[run_id].setdefault(key, [])
        rows.append(row)
        return len(rows) - 1

    def _get_limit_per_run(self, limit: int) -> int:
        return self.limits.divide_limit(limit, len(self.detailed_run_ids))

    def _to_page_object(self, row: JsonObject) -> JsonObject:
        return dict(
            self._truncate_values({key: row[key] for key in row if key not in _UNUSED_COLUMNS})
        )

    def _truncate_values(self, value: Any) -> Any:
        """Return `value` with long strings and lists truncated, and without null fields."""
        if isinstance(value, dict):
            return {
                key: item if key in ("run_id", "finding_id") else self._truncate_values(item)
                for key, item in value.items()
                if item is not None
            }
        if isinstance(value, list | tuple):
            return [self._truncate_values(item) for item in value[: self.limits.runs]]
        return truncate_text(value, self.limits.characters) if isinstance(value, str) else value


def _get_variant_key(row: JsonObject) -> tuple[str, int]:
    return row["run_id"], row["variant_id"]
