-- One row per event name and merchant: a message that was logged under that name, as ingest kept
-- it. Only the inputs that hold one of $files count, so that no other diff's text gets onto a page.
SELECT name, merchant, min(example) AS message
FROM stored.examples
WHERE name IN (SELECT unnest($names::VARCHAR [])) AND example <> name
    AND "partition" IN (
        SELECT arg_max("partition", ingested_at)
        FROM stored.files
        WHERE file IN (SELECT unnest($files::VARCHAR []))
            AND (environment IN ('reference', 'observed')) = ($workflow = 'diff')
        GROUP BY file
    )
GROUP BY name, merchant
ORDER BY name, merchant;
