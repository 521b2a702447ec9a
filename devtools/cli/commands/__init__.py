"""One module for each command of `warlock`."""
