"""Splits, metrics, goals, thresholds and calibration: from scores to decisions."""
