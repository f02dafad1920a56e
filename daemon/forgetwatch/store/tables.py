"""The schema as it is now. `migrations` leads to the same, and a test holds the two together."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

REVISION = "0001"

metadata = MetaData()

# On SQLite only INTEGER makes a primary key the row's own number.
Number = BigInteger().with_variant(Integer, "sqlite")


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _sparse(name: str, *columns: str, present: str) -> Index:
    where = text(f"{present} IS NOT NULL")
    return Index(name, *columns, sqlite_where=where, postgresql_where=where)


meta = Table("meta", metadata, _key("name", Text), *_required(Text, "value"))

requests = Table(
    "requests",
    metadata,
    _key("id", Number),
    *_required(Text, "target", "binding", "action", "state", "reason"),
    *_optional(LargeBinary, "key"),
    *_required(LargeBinary, "sealed"),
    *_required(Boolean, "private", "is_new", "ever_clean"),
    *_required(Double, "created_at", "watched_from"),
    *_required(Number, "revision", "step", "failures", "sightings", "lookalikes"),
    *_required(Number, "run_count", "run_full_pages"),
    *_optional(Double, "next_due", "unchecked_since", "forgotten_at", "gone_at", "baseline_at"),
    *_optional(Double, "run_first", "run_last", "run_gap", "unsure_since", "sighted_at"),
    *_optional(Double, "clean_at", "ended_at"),
    *_optional(Text, "outcome", "baseline_read", "verdict", "verdict_reason", "run_reads"),
    *_optional(Text, "residue"),
    *_optional(Number, "gone_seq", "baseline_rank", "erasure_id"),
    Index("requests_by_key", "key", unique=True),
    Index("requests_by_due", "target", "is_new", "next_due"),
    Index("requests_by_state", "target", "state", "id", "erasure_id"),
    Index("requests_by_unchecked", "target", "unchecked_since"),
    _sparse("requests_by_unsure", "target", "unsure_since", present="unsure_since"),
)

anchors = Table(
    "anchors",
    metadata,
    _key("target", Text),
    _key("anchor", BigInteger),
    _key("request_id", Number),
    sqlite_with_rowid=False,
)

lookalikes = Table(
    "lookalikes",
    metadata,
    _key("request_id", Number),
    _key("key", LargeBinary),
    *_required(Text, "target"),
    *_required(LargeBinary, "sealed"),
    *_required(Double, "seen_at"),
    *_optional(Double, "acknowledged_at"),
    Index("lookalikes_by_target", "target", "acknowledged_at"),
)

history = Table(
    "history",
    metadata,
    _key("seq", Number),
    *_required(Text, "at", "actor", "kind"),
    *_optional(Text, "target"),
    *_optional(Number, "request_id", "erasure_id"),
    *_optional(Text, "alert_id"),
    *_required(Text, "detail"),
    *_required(LargeBinary, "hash"),
    _sparse("history_by_request", "request_id", present="request_id"),
    _sparse("history_by_erasure", "erasure_id", present="erasure_id"),
    _sparse("history_by_alert", "alert_id", present="alert_id"),
)

targets = Table(
    "targets",
    metadata,
    _key("name", Text),
    *_required(Text, "kind", "binding"),
    *_required(Number, "failures"),
    *_required(Double, "blind_after", "max_gap", "unsure_for", "seconds_per_check"),
    *_optional(Double, "paused_until", "last_round_at", "last_conclusive_at", "retired_at"),
    *_optional(Text, "problem", "finder_problem"),
)

bindings = Table("bindings", metadata, _key("binding", Text), *_required(LargeBinary, "sealed"))

calls = Table(
    "calls",
    metadata,
    _key("id", Text),
    *_required(Text, "target"),
    *_required(Double, "at"),
    *_required(Number, "new", "old"),
    Index("calls_by_time", "target", "at"),
)

erasures = Table(
    "erasures",
    metadata,
    _key("id", Number),
    *_required(Text, "target"),
    *_required(Boolean, "whole_account"),
    *_required(Double, "requested_at", "due_at", "created_at"),
    *_required(Number, "memories"),
    *_optional(Text, "reference", "confirmation", "reply_digest", "withdrawal"),
    *_optional(Double, "confirmed_at", "withdrawn_at", "notice_at", "noticed"),
    Index("erasures_by_date", "target", "requested_at"),
    Index("erasures_by_account", "target", "whole_account"),
    _sparse("erasures_by_notice", "notice_at", present="notice_at"),
)

erasure_items = Table(
    "erasure_items",
    metadata,
    _key("erasure_id", Number),
    _key("key", LargeBinary),
    *_required(LargeBinary, "sealed"),
    Index("erasure_items_by_key", "key"),
)

unwatched = Table(
    "unwatched",
    metadata,
    _key("key", LargeBinary),
    *_required(Text, "target"),
    *_required(LargeBinary, "sealed"),
)

alerts = Table(
    "alerts",
    metadata,
    _key("type", Text),
    _key("target", Text),
    _key("erasure_id", Number),
    *_required(Text, "reason", "extra"),
    *_required(Double, "since"),
    *_optional(Double, "repeat_at"),
)

messages = Table(
    "messages",
    metadata,
    _key("seq", Number),
    *_required(Text, "id", "type", "target", "status", "reason", "extra"),
    *_required(Number, "erasure_id", "count"),
    *_required(Boolean, "still_open", "taken"),
    *_required(Double, "since", "created_at", "release_at"),
    Index("messages_by_subject", "type", "target", "release_at"),
)

deliveries = Table(
    "deliveries",
    metadata,
    _key("receiver", Text),
    _key("message_seq", Number),
    *_required(Text, "lane"),
    *_required(Number, "attempts"),
    *_required(Double, "next_at"),
    *_optional(Text, "error"),
    Index("deliveries_by_lane", "receiver", "lane", "message_seq"),
    Index("deliveries_by_message", "message_seq"),
)
