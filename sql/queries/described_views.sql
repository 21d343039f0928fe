-- One row per view: its comment, and the name, type and comment of each of its columns.
SELECT v.view_name, v.comment, list((c.column_name, c.data_type, c.comment) ORDER BY c.column_index)
FROM duckdb_views() AS v
JOIN duckdb_columns() AS c ON c.table_oid = v.view_oid
WHERE v.database_name = current_database() AND v.schema_name = 'main' AND NOT v.internal
GROUP BY ALL
ORDER BY v.view_name;
