"""Lets a training step reuse the memory of the step before."""

# glibc adapts to freed blocks of up to 32 MiB, its own header included.
LARGEST_ADAPTING_BLOCK = 2**25 - 2**16


def warm_allocator() -> None:
    """Allocate one large block, untouched, and free it.

    glibc returns free memory to the system once it has twice the largest block that it has freed
    (see M_MMAP_THRESHOLD in `man mallopt`). A small network's activations exceed that, so each step
    would fault all their pages in again, for a fifth of its time. No setting is changed: freeing
    any array of this size has the same effect.
    """
    bytes(LARGEST_ADAPTING_BLOCK)
