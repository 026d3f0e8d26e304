"""Grades code from elsewhere by the property tests of the specs."""
