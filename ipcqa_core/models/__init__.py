"""A trained model: its card, its weights and its folder."""
