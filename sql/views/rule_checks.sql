-- One row per run and rule that it checked.
--   run_id: The run.
--   rule: The rule, as `rules.require` in logdiff.toml takes it.
--   origin: written for a rule of `rules.require`; mined for one from the reference.
--   sentence: The rule in words.
--   events: The event names that it is about.
--   traces: The observed traces to which it applies.
--   violations: How many of those break it.
--   reference_traces: The reference traces to which it applies.
--   reference_violations: How many of those break it.
--   p_value: For a mined rule that is broken more often now: the corrected chance of that.
--   status: held; unused if it applies to no trace; chance if broken too little to raise; raised; or explained by another finding.
--   finding_id: The finding that it raised, or that explains it.
SELECT
    run_id,
    rule,
    origin,
    sentence,
    events,
    traces,
    violations,
    reference_traces,
    reference_violations,
    p_value,
    status,
    finding_id
FROM stored.rule_checks;
