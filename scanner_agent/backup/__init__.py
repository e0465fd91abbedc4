"""Copies of a station: backup, verify, recover, pack and unpack."""
