"""Question tables, and writing them with a language model."""
