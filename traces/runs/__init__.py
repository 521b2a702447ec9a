"""Spans, their roll-up, prices and findings. Nothing here does I/O."""
