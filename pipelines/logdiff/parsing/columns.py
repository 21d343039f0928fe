"""Assign the columns of an input to their roles, by the aliases declared here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from logdiff.errors import InputError
from logdiff.parsing.redaction import redact_text
from logdiff.settings.input import InputOptions

ALL_ROLES = frozenset({"trace", "time", "event", "message"})

# Aliases are lower case without punctuation, in order of precedence. One that starts with `@`
# must match exactly. A nested key may match by its last part or its last two.
_ROLE_ALIASES = {
    "trace": "traceid caseconceptname caseid case trace oteltraceid @tr logginggoogleapiscomtrace "
    "xb3traceid tenderreference transactionid txid correlationid xcorrelationid requestid reqid "
    "xrequestid httpxrequestid awsrequestid sessionid session transaction id",
    "time": "timestamp timetimestamp datetime eventtime ts time completetimestamp endtime "
    "starttime starttimestamp starttimeunixnano createdat loggedat asctime logtime timeiso8601 "
    "timelocal timemillis timeunixnano timegenerated realtimetimestamp "
    "instantepochsecond date t",
    "event": "event conceptname activity eventname activityname eventtype symb symbol",
    "message": "@mt messagetemplate message msg @m renderedmessage shortmessage textpayload "
    "content body text log",
    "lifecycle": "lifecycletransition lifecycle",
}
# These name the event only if there is no message; ECS's `event.action` is a coarse category.
_FALLBACK_EVENT_ALIASES = ("eventaction",)
# Optional record columns, each with its aliases. A nested key matches by its full path only.
FIELD_ALIASES = {
    "level": "level loglevel levelname severitytext severity lvl @l errorseverity severitynumber",
    "status": "status statuscode httpstatus httpstatuscode httpresponsestatuscode responsestatus "
    "responsestatuscode resstatuscode httprequeststatus grpccode grpcstatus rpcgrpcstatuscode "
    "otelstatuscode downstreamstatus",
    "method": "method httpmethod httprequestmethod requestmethod reqmethod "
    "httprequestrequestmethod",
    "route": "route httproute urlpath httppath httptarget requestpath requesturi requesturl requrl "
    "httpurl httprequestrequesturl endpoint path uri url",
    "service": "service servicename resourceservicename application applicationname app appname "
    "syslogidentifier kubernetescontainername containername",
    "exception_type": "exceptiontype errortype errorkind errtype exctype exceptionclass errorclass",
    "span_id": "spanid @sp otelspanid ddspanid",
    "parent_span_id": "parentspanid parentid parentspan @ps",
    "span_kind": "spankind",
    "end_timestamp": "endtimestamp",
}
# In a table with a span id, these aliases take precedence.
_SPAN_ALIASES = {
    "end_timestamp": "endtimestamp endtime endtimeunixnano endedat end",
    "span_kind": "spankind kind",
}
_SPAN_NAME_ALIASES = ("spanname", "operationname", "operation", "name")
_SPAN_FIELDS = ("span_id", "parent_span_id", "span_kind", "end_timestamp")
_ATTRIBUTE_ALIASES = {
    alias: name
    for name, aliases in {
        "merchant": "merchant merchantid merchantaccount merchantname",
        "release": "release version softwareversion appversion serviceversion",
        "environment": "environment env",
        "outcome": "outcome finalstatus",
        "terminal": "terminal terminalid",
    }.items()
    for alias in aliases.split()
}
# `PARENT.version` is the release only under these; `ecs.version` and `http.version` are not.
_RELEASE_PARENTS = (
    "service servicecontext app application software build release firmware terminal dd labels "
    "tags fields extra context ctx meta metadata properties attributes mdc source payload "
    "jsonpayload data"
)


@dataclass(frozen=True)
class Columns:
    trace: tuple[str, ...]
    time: tuple[str, ...]
    event: tuple[str, ...]
    message: tuple[str, ...]
    lifecycle: tuple[str, ...]
    attributes: dict[str, list[str]]  # Each attribute's columns; the first non-null one counts.
    fields: dict[str, list[str]]  # Likewise for each key of `FIELD_ALIASES` that is present.

    @property
    def role_columns(self) -> tuple[str, ...]:
        roles = (*self.trace, *self.time, *self.event, *self.message, *self.lifecycle)
        return tuple(dict.fromkeys(roles))

    def with_trace(self, trace: tuple[str, ...]) -> Columns:
        return replace(self, trace=trace)


@lru_cache(4096)
def normalize_name(name: str) -> str:
    """Return `name` in lower case, without punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def get_attribute_name(column: str) -> str:
    name = column.strip().removeprefix("case:")
    *parents, leaf = map(normalize_name, name.split("."))
    has_other_parent = parents and parents[-1] not in _RELEASE_PARENTS.split()
    is_other_version = leaf in ("version", "release") and has_other_parent
    if is_other_version or name == "@version":  # The latter is the version of Logstash's format.
        return redact_text(name)
    standard_name = _ATTRIBUTE_ALIASES.get(normalize_name(name)) or _ATTRIBUTE_ALIASES.get(leaf)
    return standard_name or redact_text(name)


def is_message_column(name: str) -> bool:
    return bool(_find_alias([name], f"{_ROLE_ALIASES['event']} {_ROLE_ALIASES['message']}".split()))


def find_columns(
    names: Sequence[str],
    options: InputOptions,
    label: str,
    required_roles: frozenset[str] = ALL_ROLES,
) -> Columns:
    """Assign `names` to roles, fields and attributes.

    Raises InputError, with the option to give, if one of `required_roles` has no column.
    """

    def check_role(role: str, is_present: object, description: str) -> None:
        if role in required_roles and not is_present:
            listed = ", ".join(redact_text(name[:1000])[:40] for name in names[:20])
            raise InputError(f"{label}: no column {description}; the columns are: {listed}.")

    requested = {"trace": options.trace, "time": options.time, "event": options.event}
    requested["message"] = (options.message,) if options.message else ()
    roles: dict[str, tuple[str, ...]] = {}
    for role, requested_names in requested.items():
        for name in requested_names:
            match = (name,) if name in names else _find_alias(names, [normalize_name(name)])
            check_role(role, match, f"{name!r}, which --{role} names")
            roles[role] = (*roles.get(role, ()), *match)
    has_named_text = "event" in roles or "message" in roles
    if has_named_text:
        roles = {"event": (), "message": (), "lifecycle": ()} | roles
    if options.trace_pattern:
        roles.setdefault("trace", ())
    assigned = {name for columns in roles.values() for name in columns}
    fields = find_fields([name for name in names if name not in assigned])
    span_columns = {name for field in _SPAN_FIELDS for name in fields.get(field, ())}
    if "span_id" not in fields:
        span_columns = set()
    names = [name for name in names if name not in span_columns]
    for role, aliases in _ROLE_ALIASES.items():
        unassigned = [name for name in names if not any(name in each for each in roles.values())]
        roles.setdefault(role, _find_alias(unassigned, aliases.split()))
    # A nested key such as `host.name` is not the span's name.
    span_name = _find_alias(
        [name for name in names if normalize_name(name) in _SPAN_NAME_ALIASES], _SPAN_NAME_ALIASES
    )
    if span_columns and not roles["event"] and not roles["message"]:
        roles["message"] = span_name
    elif "end_timestamp" in fields and span_columns and not roles["event"] and not options.message:
        roles["event"] = span_name
    if not has_named_text:
        roles |= _resolve_text_roles(names, roles["event"], roles["message"], fields)
    if not options.time and [normalize_name(name) for name in roles["time"]] == ["time"]:
        roles["time"] = (*_find_alias(names, ["date"]), *roles["time"])
    check_role(
        "message",
        roles["event"] or roles["message"],
        "event or message (name one with --event or --message)",
    )
    check_role(
        "trace",
        roles["trace"] or options.trace_pattern or options.start or options.end,
        "trace_id (name it with --trace, or give --trace-pattern or --start)",
    )
    attributes: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: normalize_name(name) != get_attribute_name(name)):
        if normalize_name(name) and not any(name in each for each in roles.values()):
            attributes.setdefault(get_attribute_name(name), []).append(name)
    if dimensions := find_dimensions(names, options):
        mapped = set(dimensions.values())
        attributes = {
            name: columns for name, columns in attributes.items() if not mapped.issuperset(columns)
        } | {name: [column] for name, column in dimensions.items()}
    return Columns(**roles, attributes=attributes, fields=fields)


def find_dimensions(names: Sequence[str], options: InputOptions) -> dict[str, str]:
    """Map each attribute of `options.dimensions` to its column, if `names` has that column."""
    matches = {
        get_attribute_name(name): (column,)
        if column in names
        else _find_alias(names, [normalize_name(column)])
        for name, column in options.dimensions.items()
    }
    return {name: columns[0] for name, columns in matches.items() if columns}


def map_attribute_names(keys: Sequence[str], options: InputOptions) -> dict[str, str]:
    """Map the name of each attribute to its key among `keys`, of a file path or a header line."""
    dimensions = find_dimensions(keys, options)
    return {
        get_attribute_name(key): key for key in keys if key not in dimensions.values()
    } | dimensions


def find_fields(names: Sequence[str]) -> dict[str, list[str]]:
    """Map each key of `FIELD_ALIASES` to the columns among `names` that hold it."""

    def match_aliases(aliases: dict[str, str]) -> dict[str, list[str]]:
        matches = {
            field: [name for alias in text.split() for name in names if _is_alias(name, alias)]
            for field, text in aliases.items()
        }
        return {field: columns for field, columns in matches.items() if columns}

    fields = match_aliases(FIELD_ALIASES)
    return fields | match_aliases(_SPAN_ALIASES) if "span_id" in fields else fields


def _resolve_text_roles(
    names: Sequence[str],
    event: tuple[str, ...],
    message: tuple[str, ...],
    fields: dict[str, list[str]],
) -> dict[str, tuple[str, ...]]:
    """Return the `event` and `message` columns, where the aliases alone choose badly."""
    is_ecs_category = event and event[0].endswith("event.type")
    if message and is_ecs_category:
        event = ()
    if not event and not message:
        event = _find_alias(names, _FALLBACK_EVENT_ALIASES)
    if not event and not message:  # A structured access log has only the request.
        if "request" in names and "status" in fields:
            message = ("request",)
        elif {"method", "route"} <= fields.keys():
            message = (fields["method"][0], fields["route"][0])
    return {"event": event, "message": message}


def _find_alias(names: Sequence[str], aliases: Sequence[str]) -> tuple[str, ...]:
    """Return the one of `names` that matches the earliest of `aliases`, or an empty tuple."""
    for alias in aliases:
        # A short alias such as `id` would match too many nested keys.
        for part_count in (0, 1, 2) if len(alias) > 2 else (0,):
            for name in names:
                if _is_alias(".".join(name.split(".")[-part_count:]), alias):
                    return (name,)
    return ()


def _is_alias(name: str, alias: str) -> bool:
    return alias == (name if alias.startswith("@") else normalize_name(name))
