class StoreUnavailable(Exception):
    """The store cannot be used at the moment. The message says why, and what to do."""

    def __init__(self, message: str, *, is_passing: bool = False) -> None:
        super().__init__(message)
        self.is_passing = is_passing  # Someone else holds the write lock.


class Refused(ValueError):
    """Input that Warlock will not record. The message names the cause, and holds no recorded text."""
