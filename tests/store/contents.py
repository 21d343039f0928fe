"""All views of a store, in a form in which two stores can be compared."""

from logdiff.store import Store
from logdiff.store.catalog import connect_catalog
from logdiff.store.views import load_views


def read_all_views(store):
    """Return the rows of every view of `store`, without the columns of wall-clock times."""
    columns = "COLUMNS(lambda c: c NOT IN ('finished_at', 'ingested_at'))"
    with connect_catalog(store if isinstance(store, Store) else Store(store)) as connection:
        return {
            view.name: connection.sql(f"SELECT {columns} FROM {view.name} ORDER BY ALL").fetchall()
            for view in load_views()
        }


def find_differing_views(store, expected):
    return [name for name, rows in read_all_views(store).items() if rows != expected[name]]
