"""Turns what the host copied into records. All of it runs on the writer's thread."""
