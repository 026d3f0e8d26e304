"""The formula language: one restricted syntax tree, read as numbers, units, symbols or LaTeX."""
