"""The library of templates and of the user's own scenarios."""
