-- One row per model and rule that was mined with it.
--   model_id: The model, in `models`.
--   scope: release, merchant, or tests for the automated tests of a release.
--   subject: The release or merchant that it describes.
--   last_day: The last day of the traces that it was mined from.
--   rank: Its position among the model's rules, from 1: by template, then the most informative first.
--   rule: The rule, as `rules.require` in logdiff.toml takes it.
--   sentence: The rule in words.
--   events: The event names that it is about.
--   support: How often it could have been violated and was not.
--   confidence: That as a fraction of how often it could have been violated.
--   within_ms: Its learned deadline, if it has one.
SELECT
    model_id,
    scope,
    subject,
    days[-1] AS last_day,
    generate_subscripts(mined_rules, 1) AS rank,
    unnest(mined_rules).rule AS rule,
    unnest(mined_rules).sentence AS sentence,
    unnest(mined_rules).events AS events,
    unnest(mined_rules).support AS support,
    unnest(mined_rules).confidence AS confidence,
    unnest(mined_rules).within_ms AS within_ms
FROM (SELECT DISTINCT ON (model_id) * FROM stored.models);
