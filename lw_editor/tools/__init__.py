"""Small tools that have the mouse to themselves."""
