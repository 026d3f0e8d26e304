"""The series task: forecasts of one long log, or of many curves."""
