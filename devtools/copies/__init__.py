"""Bounded copies of what the app did, in primitives: made on the host's thread, and read on the writer's."""
