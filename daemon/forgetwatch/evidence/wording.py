"""A report's words: for the fixed vocabulary, and for the state of a purge."""

from forgetwatch.rules.deadline import Erasure
from forgetwatch.rules.request import Request
from forgetwatch.words import ErasureState, Reason

_ERASURE = {
    ErasureState.OPEN: "purge requested, not confirmed",
    ErasureState.DUE_SOON: "purge requested, due soon",
    ErasureState.OVERDUE: "purge requested, overdue",
    ErasureState.CONFIRMED: "purge confirmed by the provider",
    ErasureState.WITHDRAWN: "withdrawn",
}


def erasure(state: ErasureState, *, late: bool) -> str:
    return _ERASURE[state] + (", late" if late and state == ErasureState.CONFIRMED else "")


def purge(kind: str, request: Request, covering: Erasure | None, state: ErasureState | None) -> str:
    if covering is None or state is None:
        return "no purge process" if kind == "cairn-local" else "no purge request"
    at = covering.confirmed_at
    # An acknowledgement closes the alert, but does not make the provider's word good again.
    returned = at is not None and (
        (request.sighted_at or 0) > at or request.reason == Reason.RETURNED_AFTER_PURGE
    )
    return erasure(state, late=covering.late) + (", but returned since" if returned else "")


def words(name: str) -> str:
    return name.replace("_", " ")
