"""The content of results.json and study.json."""
