"""`paperlib cluster`: from a file to a page for a reader who does not program."""
