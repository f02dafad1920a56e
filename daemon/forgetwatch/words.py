"""The fixed vocabulary shared by the database, API, metrics, alerts and docs."""

from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    FORGET_FAILED = "forget_failed"
    ABSENT = "absent"
    UNPROVEN = "unproven"
    INCONCLUSIVE = "inconclusive"
    REAPPEARED = "reappeared"
    LOOKALIKE = "lookalike"
    STOPPED = "stopped"


class Reason(StrEnum):
    # pending
    NOT_CHECKED_YET = "not_checked_yet"
    FORGET_UNSETTLED = "forget_unsettled"
    # forget_failed
    FORGET_REFUSED = "forget_refused"
    FORGET_UNCONFIRMED = "forget_unconfirmed"
    NOT_FOUND = "not_found"
    # absent
    NOT_RETURNED = "not_returned"
    # unproven
    NO_BASELINE = "no_baseline"
    NO_TOPIC = "no_topic"
    NEVER_EXISTED = "never_existed"
    # inconclusive
    CONTROL_MISSING = "control_missing"
    CONTROL_SCOPE = "control_scope"
    UNAUTHORIZED = "unauthorized"
    QUOTA = "quota"
    RATE_LIMITED = "rate_limited"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    PROCESS_FAILED = "process_failed"
    PROVIDER_ERROR = "provider_error"
    UNREADABLE_REPLY = "unreadable_reply"
    REPLY_TOO_LARGE = "reply_too_large"
    PARTIAL_REPLY = "partial_reply"
    REDIRECTED = "redirected"
    STORE_MISSING = "store_missing"
    STORE_BUSY = "store_busy"
    INDEX_UNAVAILABLE = "index_unavailable"
    MODEL_NOT_CONFIGURED = "model_not_configured"
    BUDGET = "budget"
    TARGET_CHANGED = "target_changed"
    INTERNAL_ERROR = "internal_error"
    # reappeared
    NEVER_GONE = "never_gone"
    RETURNED_BY_RECALL = "returned_by_recall"
    RETURNED_BY_GET = "returned_by_get"
    RETURNED_BY_LIST = "returned_by_list"
    RETURNED_BY_HISTORY = "returned_by_history"
    RETURNED_BY_SESSION_START = "returned_by_session_start"
    RETURNED_TO_ASSISTANT = "returned_to_assistant"
    RETURNED_AFTER_PURGE = "returned_after_purge"
    # lookalike
    SIMILAR_CONTENT = "similar_content"
    # stopped
    BY_OPERATOR = "by_operator"
    WATCH_EXPIRED = "watch_expired"
    TARGET_RETIRED = "target_retired"
    # alerts only
    ACKNOWLEDGED = "acknowledged"
    TARGET_REMOVED = "target_removed"
    UNCHECKED = "unchecked"
    DEADLINE_NEAR = "deadline_near"
    DEADLINE_PASSED = "deadline_passed"
    PURGE_CONFIRMED = "purge_confirmed"
    ERASURE_WITHDRAWN = "erasure_withdrawn"
    RECOVERED = "recovered"


class Outcome(StrEnum):
    """How far the provider's reply to a forget goes."""

    FORGOTTEN = "forgotten"
    NOT_FOUND = "not_found"
    REFUSED = "refused"
    UNKNOWN = "unknown"


class Role(StrEnum):
    """What a read can show. An `extra` read can give a sighting, but never absence."""

    SEARCH = "search"
    GET = "get"
    LIST = "list"
    HISTORY = "history"
    EXTRA = "extra"


class AlertType(StrEnum):
    REAPPEARED = "memory.reappeared"
    LOOKALIKE = "memory.lookalike"
    BLIND = "target.blind"
    BEHIND = "target.behind"
    DUE_SOON = "purge.due_soon"
    OVERDUE = "purge.overdue"


class ErasureState(StrEnum):
    OPEN = "open"
    DUE_SOON = "due_soon"
    OVERDUE = "overdue"
    CONFIRMED = "confirmed"
    WITHDRAWN = "withdrawn"


MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR

MAX_ID = 200
MAX_TOPIC = 80
MAX_REFERENCE = 200
MAX_BATCH = 1000
MAX_TRACKED = 10_000
MAX_BODY = 2 << 20
