"""The 3D view: its camera, what it draws, and what the mouse does in it."""
