"""The database that Warlock keeps for itself, and the thread that writes to it."""
