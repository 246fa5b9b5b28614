"""The `lw` command."""
