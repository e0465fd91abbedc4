"""Makes any SANE scanner smart."""
