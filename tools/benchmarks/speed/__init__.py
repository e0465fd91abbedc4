"""The speed and memory of the daemon, each beside its baseline in one run."""
