"""Scenes as a Gymnasium environment, and policies as drivers. Only `single`, `vector` and `spaces` need Gymnasium."""
