"""The journal and its projections, on Postgres or SQLite."""
