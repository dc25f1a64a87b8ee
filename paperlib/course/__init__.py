"""The lessons as a product: the `paperlib` command, papermill, parameters and the book."""
