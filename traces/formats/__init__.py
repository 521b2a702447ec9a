"""Wire formats: bytes in, provider-neutral prompts and answers out. Nothing here does I/O."""
