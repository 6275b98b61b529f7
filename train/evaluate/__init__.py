"""Measures, and the reports made of them."""
