"""What `warlock dump` prints."""
