"""Decide whether an answer matches a gold."""
