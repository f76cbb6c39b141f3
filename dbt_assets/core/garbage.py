"""Keeping the garbage collector from work that finds nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """Nothing is collected meanwhile, and what is made counts as old, so it is seldom searched."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # this puts everything in the oldest generation
        if collecting:
            gc.enable()
