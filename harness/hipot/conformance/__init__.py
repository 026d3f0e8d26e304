"""Adapters from other libraries to the interfaces of `hipot grade`, for users to name."""
