"""Paper in, pixels out: scanners, the watched folder and image files."""
