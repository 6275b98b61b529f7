"""The web page and the explanation view."""
