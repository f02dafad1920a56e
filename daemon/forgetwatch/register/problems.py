"""What is wrong with a register, by line."""

MAX_PROBLEMS = 50


class RegisterError(Exception):
    """The register has bad rows, or cannot be read at all."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class Problems:
    def __init__(self) -> None:
        self._first: list[str] = []
        self._more = 0

    def add(self, line: int, cause: object) -> None:
        if len(self._first) < MAX_PROBLEMS:
            self._first.append(f"line {line}: {cause}")
        else:
            self._more += 1

    def raise_if_any(self) -> None:
        if self._first:
            raise RegisterError(self._first + [f"and {self._more:,} more"] * bool(self._more))
