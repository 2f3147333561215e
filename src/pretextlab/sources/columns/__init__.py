"""Parsers that turn the cells of one column into numbers, categories, dates or vectors."""
