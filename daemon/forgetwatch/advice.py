"""The operator's next step for each state, reason and alert."""

from forgetwatch.words import AlertType, Reason, State

LOCAL_FORGET_WARNING = (
    "Cairn will also hide, for good, saved conversations from 30 minutes either side of when "
    "this memory was saved. Their text stays on disk until "
    "`npx @cairn-ink/memory raw delete <id> --yes`."
)

NO_LOCAL_PURGE = (
    "Local Cairn has no purge process. After a forget its files can still hold the ID and a hash "
    "of the text, old bytes in free pages, journals and backups, words in the search indexes, and "
    "the full text of hidden conversations (until Cairn's `raw delete`). "
    "`forgetwatch scan` shows which files hold a phrase."
)

_BY_STATE = {
    State.FORGET_FAILED: "Fix the cause and forget again.",
    State.UNPROVEN: "Still watched. Confirm the ID and topic by hand.",
    State.INCONCLUSIVE: "Check connection, account, scope and wording.",
    State.REAPPEARED: (
        "Keep the evidence and find out why it is still served. "
        "Forget it again, then acknowledge after a clean check."
    ),
    State.LOOKALIKE: "Look at that record's own source, then forget it or acknowledge it.",
}

_BY_REASON: dict[Reason | None, str] = {
    Reason.NO_TOPIC: "Give it a topic with `forgetwatch topic`.",
    Reason.NEVER_EXISTED: "The store has no record of this ID. Check the ID and the target.",
    Reason.CONTROL_MISSING: (
        "The control was not returned. Check the account, the scope, and the control's ID and "
        "topic."
    ),
    Reason.CONTROL_SCOPE: (
        "The control is not shown to live in this target's scope, so it proves nothing about it. "
        "Use a memory of that project, and keep the `rest` read on."
    ),
    Reason.UNAUTHORIZED: "The provider rejected the credentials. Replace the token and reload.",
    Reason.QUOTA: "The provider's quota is spent. Checks resume at its reset; lower daily_calls.",
    Reason.RATE_LIMITED: "The provider asked for a pause. If it lasts, lower `concurrency`.",
    Reason.UNREACHABLE: "Check the URL, the network, the certificate and the provider's status.",
    Reason.TIMEOUT: "No whole reply came in time. Check the provider, or raise `timeout`.",
    Reason.PROCESS_FAILED: "The server did not start, or exited. Run its command by hand.",
    Reason.PROVIDER_ERROR: "The provider answered with an error. Check its status and its logs.",
    Reason.UNREADABLE_REPLY: "The reply had an unknown shape. Check the URL and the preset.",
    Reason.REPLY_TOO_LARGE: "A reply passed `max_reply_mib`. Raise it, or use smaller pages.",
    Reason.PARTIAL_REPLY: "The reply was incomplete. If it lasts, check paging and the index.",
    Reason.REDIRECTED: "Redirects are not followed. Set `url` to the final address.",
    Reason.STORE_MISSING: "Cairn's store was not found. Check `cairn_home` or `command`.",
    Reason.STORE_BUSY: "The store is locked. Find what holds it.",
    Reason.INDEX_UNAVAILABLE: "Cairn's keyword index is rebuilding. It should pass.",
    Reason.MODEL_NOT_CONFIGURED: "The `recall` read needs `model_key`. Set it, or drop that read.",
    Reason.BUDGET: "daily_calls cannot cover the checks. Raise it, or watch fewer requests.",
    Reason.TARGET_CHANGED: (
        "The target's address, scope or control differs from when this request was made. Restore "
        "the config or, if it is the same account and scope, run `forgetwatch rebind`."
    ),
    Reason.TARGET_REMOVED: (
        "The target has requests but is not in the config. Restore it, or run `forgetwatch retire`."
    ),
    Reason.INTERNAL_ERROR: "forgetwatch failed. Report the `internal_error` line in its log.",
    Reason.RETURNED_AFTER_PURGE: (
        "The provider confirmed a purge, yet still serves this ID. Send them the report."
    ),
}

_BY_ALERT = {
    AlertType.REAPPEARED: _BY_STATE[State.REAPPEARED],
    AlertType.LOOKALIKE: _BY_STATE[State.LOOKALIKE],
    AlertType.BLIND: _BY_STATE[State.INCONCLUSIVE],
    AlertType.BEHIND: "Requests are going unchecked. `forgetwatch status` shows what a pass takes.",
    AlertType.DUE_SOON: "Ask the provider to confirm the purge, then record the confirmation.",
    AlertType.OVERDUE: "Send the provider a reminder: `forgetwatch erasure letter` drafts it.",
}


def for_state(state: State, reason: Reason | None) -> str | None:
    return _BY_REASON.get(reason) or _BY_STATE.get(state)


def for_problem(reason: Reason) -> str:
    return _BY_REASON.get(reason, _BY_STATE[State.INCONCLUSIVE])


def for_alert(alert: AlertType, reason: Reason | None) -> str:
    return _BY_REASON.get(reason, _BY_ALERT[alert])
