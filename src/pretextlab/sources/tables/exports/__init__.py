"""Exports of labelling tools, as flat tables with one column of labels."""
