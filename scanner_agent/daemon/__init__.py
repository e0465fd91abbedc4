"""The daemon: its configuration, its ZeroMQ server and the answers to each request."""
