"""Runs the `hipot` command as `python -m hipot`."""

from hipot.cli import main

main()
