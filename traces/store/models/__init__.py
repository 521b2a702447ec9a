"""The store's tables, a module for each subject. Times are epoch seconds, and `data` columns hold JSON."""
