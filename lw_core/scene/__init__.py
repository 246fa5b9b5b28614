"""The scene as an immutable value, and the edits that make one scene from another."""
