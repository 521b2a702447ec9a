"""A small support desk that shows what Warlock records."""
