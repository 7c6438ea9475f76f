"""Nested comparison of methods: tuning, statistics, checkpoints and results."""
