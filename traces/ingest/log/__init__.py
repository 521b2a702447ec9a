"""Turns calls, tools and decisions into the events of model traces."""
