"""The user-facing exception, the exit codes, and the detection of transient errors."""

EXIT_BAD_INPUT, EXIT_TRANSIENT_ERROR, EXIT_INTERRUPTED = 2, 75, 130

# Matched by class name, so that none of the libraries that define them has to be imported.
_TRANSIENT_ERROR_NAMES = frozenset(
    """ConnectionError TimeoutError gaierror ChunkedEncodingError TransportError APIConnectionError
    CommClosedError KilledWorker MemoryError OutOfMemoryError""".split()
)
_TRANSIENT_HTTP_STATUSES = (408, 429, 500, 502, 503, 504)


class SpurlessError(Exception):
    """Invalid input or settings. The message says what is wrong, where, and what to do."""


def is_transient_error(error: BaseException | None) -> bool:
    """Return whether `error` or one of its causes is a network failure, an overloaded server or a lack of memory."""
    return error is not None and (
        any(error_type.__name__ in _TRANSIENT_ERROR_NAMES for error_type in type(error).__mro__)
        or getattr(getattr(error, "response", None), "status_code", None) in _TRANSIENT_HTTP_STATUSES
        or is_transient_error(error.__cause__ or error.__context__)
    )
