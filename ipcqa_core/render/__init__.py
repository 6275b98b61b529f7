"""Drawings of an explanation."""
