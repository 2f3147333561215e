"""Several files as one table."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.sources.tables.names import canonical, listing
from pretextlab.sources.tables.read import Batch, TableFile


def aligned(
    file: TableFile, names: Sequence[str], optional: Collection[str], **options: bool
) -> Iterator[Batch]:
    """The file's batches under `names`, whatever its own order and spelling of them."""
    found: dict[str, str | None]
    if not file.has_header and len(file.names) == len(names):
        found = dict(zip(names, file.names, strict=True))
    else:
        own = {canonical(name): name for name in file.names}
        exact = set(file.names)
        found = {n: n if n in exact else own.get(canonical(n)) for n in names}
    if lacking := [name for name in names if found[name] is None and name not in optional]:
        raise InputError(
            f"{file.path} lacks the columns {listing(lacking)}; it has {listing(file.names)}. "
            "Give every file the same columns."
        )
    for batch in file.batches(**options):
        if file.names == names:
            yield batch
            continue
        empty = pa.repeat("", len(batch.cells))
        columns = [empty if own is None else batch.cells[own] for own in found.values()]
        yield replace(batch, cells=pa.table(columns, list(names)))
