"""Classifiers: from question-answer pairs to class probabilities."""
