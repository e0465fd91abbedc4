"""Paper and files into the store: runs, rescans and the watched folder."""
