-- One row per given publication that has a raised finding: the one that a reader should see first.
SELECT "partition" AS publication, arg_min(summary, (rank, -traces, run_id)) AS summary
FROM stored.findings
WHERE list_contains($publications, "partition") AND raised AND status NOT IN ('accepted', 'resolved')
GROUP BY "partition";
