"""Compute the value of a tree."""
