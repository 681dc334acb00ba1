"""Prepare and run Python programs."""
