"""Read-only answers to clients: the status, listings, the shift report and the learning history."""
