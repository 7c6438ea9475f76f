"""One reader per file format; each yields a table in batches of rows."""
