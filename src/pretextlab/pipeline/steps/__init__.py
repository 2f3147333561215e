"""The steps that all pipelines share, and the executor that runs them."""
