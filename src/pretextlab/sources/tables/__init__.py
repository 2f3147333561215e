"""Reads a user's tables.

`formats` opens a file in its own dialect and gives batches of cells. For training data, `reading`
looks at them all, fits the schema and stores the rows. `new_rows` and `objects` apply that schema
to files and to Python objects.
"""
