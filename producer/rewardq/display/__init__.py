"""Text for people to read, shared by the commands and Flower's pages."""
