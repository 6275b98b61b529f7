"""Queriers: which question to ask next."""
