"""The app's source behind a recorded `file:line`."""
