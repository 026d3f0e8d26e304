"""Tests a script for look-ahead: change the late rows of its data, and see which forecasts move."""
