"""Grades code from elsewhere by the properties of the bundled specs."""
