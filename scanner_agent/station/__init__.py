"""The work: scan loop, protocol choice, review and teaching. It knows no socket."""
