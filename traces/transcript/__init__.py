"""Model traces: events, and the transcripts, exposures and changes that are folded from them. Pure."""
