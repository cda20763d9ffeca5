"""tinynli beside PyTorch. Nothing in the product imports this package."""
