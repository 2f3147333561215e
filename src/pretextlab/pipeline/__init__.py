"""The steps of an experiment, their order, and what runs them. It imports no Prefect."""
