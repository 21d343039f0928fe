-- One row per file that was read, and again each time that it had changed.
-- read = used + continuation + ignored + duplicate + rejected.
--   file: The file, as it was named.
--   environment: live or test; reference or observed for the inputs of a diff.
--   merchant: Whose file it is, where its path says so.
--   ingested_at: When it was stored.
--   days: The days of the traces that it has lines of; null for the inputs of a diff.
--   read: Its lines; in Parquet its rows, in XES its events.
--   used: Lines that became an event or gave an attribute.
--   continuation: Further lines of a record.
--   ignored: Titles, blank lines, ignored events, and lines that belong to no trace.
--   duplicate: Lines that were already read from another file.
--   rejected: Lines that could not be used; rejected_lines has the first 100,000.
--   notes: What else was noticed.
SELECT
    file,
    environment,
    merchant,
    ingested_at,
    days,
    read,
    used,
    continuation,
    ignored,
    duplicate,
    rejected,
    notes
FROM stored.files;
