"""The window's part of `lw bench`."""
