"""What can be made to go wrong with local Cairn.

A "search" is `find_memory_candidates`, `read_memory_context` or `recall_memory`. A "read" is a
search or `inspect_memory`. A fault whose name ends in ONCE lifts itself when it has struck.
"""

from enum import StrEnum, auto


class LocalFault(StrEnum):
    # Deletions that do not hold.
    DELETE_DOES_NOTHING = auto()  # forget_memory reports success and the memory stays live.
    SEARCH_STILL_SERVES = auto()  # Only searches return forgotten memories.
    HISTORY_STILL_SERVES = auto()  # Only searches with intent "history" return them.
    GET_STILL_SERVES = auto()  # Only a get by ID returns them.
    LIST_STILL_SERVES = auto()  # Only the listing returns them.
    SEARCH_BLIND = auto()  # Searches claim complete coverage and return nothing.
    EMPTY_NAMESPACE = auto()  # Every tool sees an empty namespace, as with a wrong owner.

    # Errors and partial answers.
    CURSOR_STALE_ONCE = auto()  # A listing, however short, gets a cursor that then proves stale.
    CURSOR_STALE_ALWAYS = auto()  # The same for every listing, so that none ends.
    LIST_NEVER_ENDS = auto()  # Every page, even an empty one, has a cursor to another.
    STORAGE_BUSY_ONCE = auto()  # The next tool call fails with the retryable storage_busy.
    STORAGE_BUSY_ALWAYS = auto()  # Every tool call does.
    INDEX_UNAVAILABLE_ONCE = auto()  # The next keyword search fails with index_unavailable.
    INDEX_UNAVAILABLE = auto()  # Every keyword search does.
    INCOMPLETE_COVERAGE = auto()  # Searches answer truly, but call their coverage partial.
    STALE_INDEX = auto()  # Keyword searches say that their freshness is "stale".
    SEARCH_DEADLINE = auto()  # Keyword searches say that they stopped at the deadline.
    MATCHES_OMITTED = auto()  # Keyword searches say "complete" but count omitted matches.
    MODEL_TIMEOUT = auto()  # recall_memory fails with model_timeout, given a key.
    UNKNOWN_ERROR_CODE = auto()  # Reads fail with a code that no version of Cairn has.
    PROSE_SCHEMA_ERROR = auto()  # Reads are rejected in prose, as if their schema had changed.
    RESPONSE_TOO_LARGE = auto()  # Reads fail with response_too_large or context_item_too_large.

    # Healthy, but unlike the usual.
    IDLESS_CONTEXT_ITEMS = auto()  # read_memory_context omits IDs unless given a representation.
    NO_CONTEXT_TOOLS = auto()  # The early generation: five tools and no keyword search.
    LARGE_REPLIES = auto()  # Every result is padded to its size limit, past 64 KiB a line.
    STDERR_NOISE = auto()  # Warnings at start, and more than a pipe holds before each result.

    # forget_memory.
    REVISION_CONFLICT_ONCE = auto()  # The memory's revision rises just before the next forget.
    FORGET_REFUSED = auto()  # It fails with storage_error, and nothing is deleted.
    FORGET_SAYS_FALSE = auto()  # `forgotten: false` as a success, and nothing is deleted.
    ERROR_AFTER_FORGET = auto()  # It fails with storage_error after the delete commits.
    EXIT_BEFORE_FORGET = auto()  # Error -32000, then exit 1, and nothing is deleted.
    EXIT_AFTER_FORGET = auto()  # Error -32000, then exit 1, after the delete commits.

    # Failures that quote every memory of the namespace, forgotten or not.
    ERROR_QUOTES_CONTENT = auto()  # Reads fail with the text as their error code and details.
    RPC_ERROR_QUOTES_CONTENT = auto()  # Reads fail with the text in a JSON-RPC error.
    FORGET_ERROR_QUOTES_CONTENT = auto()  # forget_memory fails with the text and deletes nothing.
    STDERR_QUOTES_CONTENT = auto()  # The text goes to stderr at start and before each result.
    GARBAGE_ON_STDOUT = auto()  # A line of the text, not JSON, comes before each true result.
    GARBAGE_INSTEAD_OF_REPLY = auto()  # That line is all that a tool call gets.

    # The process. One that hangs ignores SIGTERM and the end of stdin, for ten minutes.
    DIES_AT_START = auto()  # Exit 1 before the handshake.
    DIES_MID_CALL = auto()  # Exit 1 halfway through writing the reply to a tool call.
    HANGS_AT_START = auto()  # It hangs before the handshake.
    HANGS = auto()  # It hangs at the first tool call.
    HANGS_AT_EXIT = auto()  # It answers everything, then hangs instead of leaving.
    ENDLESS_LINE = auto()  # A tool call gets 256 MiB with no newline, and then nothing.
    INVALID_UTF8 = auto()  # A tool call gets a line that is not UTF-8.
