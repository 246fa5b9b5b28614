"""The corpus, and the training of each network on it."""
