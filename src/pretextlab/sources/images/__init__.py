"""Readers of image folders and archives."""
