"""Sentence pairs and word vectors: where they come from, and how files become them."""
