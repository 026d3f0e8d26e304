"""The reader's questions, for a command that has no options with which to answer them."""

from hipot.errors import without_reading_options as settled_in_the_file

__all__ = ["settled_in_the_file"]
