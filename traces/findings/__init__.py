"""Findings that take content to find, though they hold none. Each is a pure function."""
