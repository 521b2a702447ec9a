"""Warlock's dashboard: the middleware, its watchers, the pages and the JSON API."""
