"""The steps from a typed question to its log odds."""
