"""From scores to decisions: goals, thresholds and calibration."""
