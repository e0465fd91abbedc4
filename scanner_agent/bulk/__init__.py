"""Files that exist already: `classify`, `evaluate` and `learn`."""
