"""The recording proxy: Daphne in front, one upstream behind, and an `Exchange` watching in between."""
