"""Reads image sets: folders, archives, Parquet with bytes, or a table that names image files.

Every form becomes one `table.ImageTable`, with a row for each image. Its labels are then joined,
read and split by the same code as those of any other table.

    files, parquet        the images' bytes, by name
    attached, names       tables whose rows are about images, and which image each row means
    folders, yearbook     such tables, made from the images' paths
    table                 the rows, and the tables that belong to them
    labels, split         the columns of labels and groups, and each row's side
    decode, ingest        pixels, and the dataset on disk
    new_images, objects   further images for a saved model, from files or from memory
"""
