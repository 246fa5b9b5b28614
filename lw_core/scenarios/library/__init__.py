"""The user's own scenarios: kept in a folder, and carried from the road that they were made on to another."""
