"""A scene as coloured triangles, for the window and for videos. Nothing here changes a scene or its occupancy."""
