"""A module for each dataset format."""
