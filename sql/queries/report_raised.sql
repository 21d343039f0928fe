-- One row per raised finding in a summary: the first of each run, accepted ones last.
SELECT * EXCLUDE ("partition")
FROM stored.findings
WHERE "partition" = $publication AND raised AND status <> 'resolved'
QUALIFY
    row_number() OVER (PARTITION BY run_id ORDER BY status = 'accepted', rank, finding_id)
    <= $per_run
ORDER BY run_id, status = 'accepted', rank, finding_id;
