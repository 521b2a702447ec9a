"""Model traces in the store: appending, reading, search, export and import, and retention."""
