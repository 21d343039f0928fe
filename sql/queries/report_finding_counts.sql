-- One row per run that has findings: how many there are, shown on its page or not.
SELECT
    run_id,
    count(*) AS findings,
    count(*) FILTER (raised AND status NOT IN ('accepted', 'resolved')) AS raised,
    count(*) FILTER (status = 'accepted') AS accepted,
    count(*) FILTER (status = 'resolved') AS resolved,
    count(*) FILTER (status = 'ignored') AS ignored,
    count(*) FILTER (NOT raised AND status NOT IN ('accepted', 'resolved', 'ignored')) AS chance
FROM stored.findings
WHERE "partition" = $publication
GROUP BY run_id;
