"""Turns a recording into masked JSON on the writer's thread, and reads more out of a stored record."""
