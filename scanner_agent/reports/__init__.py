"""The station as the wire shows it."""
