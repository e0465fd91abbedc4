"""The operator's web console. It reaches the daemon only over the wire."""
