"""Readers that turn raw data into a dataset of Parquet parts."""
