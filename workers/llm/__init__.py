"""The judge model: its settings, the prompts, the calls to its server, and how a reply becomes a result."""
