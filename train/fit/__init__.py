"""One fitting step a file."""
