-- One row per run and finding that is raised or resolved there: a finding's course over time.
--   workflow: diff, releases, merchants or coverage.
--   subject: The release or merchant that was evaluated.
--   finding_id: The finding.
--   day: The day that was evaluated.
--   status: new, ongoing, resolved, regressed or accepted.
--   kind: The kind of change.
--   summary: What changed, as a sentence.
--   traces: How many observed traces show it.
--   rate: Their fraction of the observed traces.
--   reference_rate: The same fraction in the reference.
--   previous_rate: Its rate in the row before, for this workflow and subject.
--   first_day: The first day on which this workflow raised it for this subject.
--   run_id: The run.
SELECT
    r.workflow,
    r.subject,
    f.finding_id,
    r.day,
    f.status,
    f.kind,
    f.summary,
    f.traces,
    f.rate,
    f.reference_rate,
    lag(f.rate) OVER course AS previous_rate,
    min(r.day) OVER course AS first_day,
    run_id
FROM stored.findings AS f
JOIN stored.runs AS r USING (run_id)
WHERE f.status <> 'chance'
WINDOW course AS (PARTITION BY r.workflow, r.subject, f.finding_id ORDER BY r.day, run_id);
