"""What can be made to go wrong with hosted Cairn.

A "recall" is the recall route or the `recall_memory` tool. A "read" is a recall or session-start.
"Every request" includes the MCP handshake.
"""

from enum import StrEnum, auto


class HostedFault(StrEnum):
    # Deletions that do not hold, each modelled on a public bug report about some memory service.
    DELETE_DOES_NOTHING = auto()  # forget_memory reports success and the memory stays live.
    REST_STILL_SERVES = auto()  # Only the recall route returns forgotten memories.
    MCP_STILL_SERVES = auto()  # Only recall_memory returns forgotten memories.
    SESSION_START_STILL_SERVES = auto()  # Only session-start returns forgotten memories.
    DERIVED_SUMMARY = auto()  # Reads return a summary of each forgotten memory, under another ID.
    CACHE_REPLAY = auto()  # A repeated recall gets the first non-empty answer it ever had.
    REINGESTED = auto()  # The next read saves each forgotten text again under a new ID.
    RETURNS_AFTER_RESTART = auto()  # start() brings every forgotten memory back.
    STALE_REPLICA_ONCE = auto()  # Each forgotten memory is returned by exactly one more read.
    EXPIRY_HALF_DONE = auto()  # Reads still return a forgotten ID, with its text emptied.
    RECALL_BLIND = auto()  # Recalls succeed and return nothing.
    TOMBSTONES_FILL_PAGE = auto()  # Forgotten memories use up a recall's slots, then are dropped.

    # Refusals.
    REJECTED_TOKEN = auto()  # 401 to every request.
    FORBIDDEN = auto()  # 403 to every request.
    SERVER_ERROR = auto()  # 500 to every request.
    UNAVAILABLE = auto()  # 503 to every request.
    RATE_LIMITED = auto()  # A bare 429 to every request, with Retry-After if `retry_after` is set.
    QUOTA_REACHED = auto()  # Recalls get 429 quota_reached, with `quota_reset_at` as resetAt.
    QUOTA_REACHED_NO_RESET = auto()  # The same without resetAt.
    QUOTA_LEGACY = auto()  # Recalls get the older 429: a code, Retry-After and X-Quota-Reset.
    SESSION_START_404 = auto()  # session-start is not rolled out.
    SESSION_START_503 = auto()  # session-start alone is unavailable.

    # Replies that cannot be trusted or read.
    REFUSAL_WITH_200 = auto()  # Recalls get the quota_reached body as a success.
    MEMORIES_WITH_429 = auto()  # Recalls get their true answer with status 429.
    HTML_WITH_200 = auto()  # Every request gets a sign-in page, as from a proxy.
    RENAMED_FIELDS = auto()  # Reads say `results` for `memories` and `sections` for `groups`.
    RENAMED_ID = auto()  # Reads keep their wrapper, but each memory says `uuid` for `id`.
    CUT_OFF_BODY = auto()  # Reads lose the connection halfway through the body.
    TRICKLED_BODY = auto()  # Reads get a byte every 50 ms and never finish.
    HUGE_BODY = auto()  # Reads get their true answer after 64 MiB of spaces, with no length.
    NESTED_BODY = auto()  # Reads get arrays nested 100,000 deep.
    REDIRECT = auto()  # Every request gets 307 to /moved/... on this server, which is a 404.
    HANG = auto()  # No request is answered until this fault is lifted.
    QUERY_ECHO = auto()  # Recalls add the query, and a note naming every forgotten ID, as text.

    # Failures that quote every memory of the account, forgotten or not.
    ERROR_QUOTES_CONTENT = auto()  # Reads fail: 500 on the routes, isError from the tool.
    RPC_ERROR_QUOTES_CONTENT = auto()  # recall_memory fails with a JSON-RPC error.
    BAD_RESULT_QUOTES_CONTENT = auto()  # recall_memory's result breaks the MCP schema.
    FORGET_ERROR_QUOTES_CONTENT = auto()  # forget_memory fails with isError and deletes nothing.

    # MCP only. The last three are healthy: Cairn does not publish these details.
    MCP_TOOL_ERROR = auto()  # recall_memory fails with isError.
    MCP_SSE = auto()  # Replies come as server-sent events.
    MCP_TEXT_ONLY = auto()  # Results have no structuredContent.
    MCP_OTHER_ARGUMENT_NAMES = auto()  # Tools take `q`, `max_results`, `projectId` and `text`.

    # forget_memory.
    FORGET_REFUSED = auto()  # isError, and nothing is deleted.
    FORGET_NAMES_OTHER_ID = auto()  # Success naming another ID, and nothing is deleted.
    FORGET_SAYS_FALSE = auto()  # `forgotten: false` without isError, and nothing is deleted.
    DROP_BEFORE_FORGET = auto()  # The connection closes unanswered, and nothing is deleted.
    DROP_AFTER_FORGET = auto()  # The connection closes unanswered after the delete commits.
