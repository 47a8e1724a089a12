"""The state folder: alarms, undelivered events, history and clips, in SQLite and Parquet."""
