"""Sentences, word overlap and English grammar. Private."""
