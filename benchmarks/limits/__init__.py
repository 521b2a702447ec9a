"""Tries the limits of docs/limits.md as a user would, in a process with capped memory and CPU time."""

from benchmarks.limits import calls, commands, imports, otlp, requests, runs

PROBES = [probe for area in (requests, calls, runs, imports, otlp, commands) for probe in area.probes]
