"""Answerers: from a picture's features to an answer for every question."""
