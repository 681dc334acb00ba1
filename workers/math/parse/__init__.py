"""Parse the text of an answer or a gold into trees."""
