"""A long list, a part at a time."""

from collections.abc import Iterator, Sequence


def chunks[T](values: Sequence[T], size: int = 1000) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))
