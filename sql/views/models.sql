-- One row per model that a workflow has learned.
--   model_id: Made from what it was learned from and with, so equal input gives the same id.
--   scope: release, merchant, or tests for the automated tests of a release.
--   subject: The release or merchant that it describes.
--   version: Its position among the models of its scope and subject, from 1, by training window.
--   first_day: The first day of its training window.
--   last_day: The last day of its training window.
--   days: The days that it was learned from; incident days are not among them.
--   traces: The complete traces that it was learned from.
--   variants: How many of those were distinct.
--   states: Its size.
--   false_alarm_rate: The fraction of held-out traces that a model learned without them rejects.
--   settings: The learner's settings, those that it chose for itself included, as JSON.
--   file: Its file, relative to the store. The column `model` of `runs` names the same.
SELECT
    model_id,
    scope,
    subject,
    row_number() OVER (
        PARTITION BY scope, subject ORDER BY days[-1], traces, model_id
    ) AS version,
    days[1] AS first_day,
    days[-1] AS last_day,
    days,
    traces,
    variants,
    states,
    false_alarm_rate,
    settings,
    file
-- Two workflows may register one model at the same moment.
FROM (SELECT DISTINCT ON (model_id) * FROM stored.models);
