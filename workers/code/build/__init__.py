"""Compile programs in the sandbox, and cache what is built."""
