"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("type", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("target", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("erasure_id", NUMBER, autoincrement=False, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("extra", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("repeat_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("type", "target", "erasure_id"),
    )
    op.create_table(
        "anchors",
        sa.Column("target", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("anchor", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("request_id", NUMBER, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("target", "anchor", "request_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "bindings",
        sa.Column("binding", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("binding"),
    )
    op.create_table(
        "calls",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("new", NUMBER, nullable=False),
        sa.Column("old", NUMBER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("calls_by_time", "calls", ["target", "at"])
    op.create_table(
        "deliveries",
        sa.Column("receiver", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("message_seq", NUMBER, autoincrement=False, nullable=False),
        sa.Column("lane", sa.Text(), nullable=False),
        sa.Column("attempts", NUMBER, nullable=False),
        sa.Column("next_at", sa.Double(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("receiver", "message_seq"),
    )
    op.create_index("deliveries_by_lane", "deliveries", ["receiver", "lane", "message_seq"])
    op.create_index("deliveries_by_message", "deliveries", ["message_seq"])
    op.create_table(
        "erasure_items",
        sa.Column("erasure_id", NUMBER, autoincrement=False, nullable=False),
        sa.Column("key", sa.LargeBinary(), autoincrement=False, nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("erasure_id", "key"),
    )
    op.create_index("erasure_items_by_key", "erasure_items", ["key"])
    op.create_table(
        "erasures",
        sa.Column("id", NUMBER, autoincrement=False, nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("whole_account", sa.Boolean(), nullable=False),
        sa.Column("requested_at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("memories", NUMBER, nullable=False),
        sa.Column("reference", sa.Text(), nullable=True),
        sa.Column("confirmation", sa.Text(), nullable=True),
        sa.Column("reply_digest", sa.Text(), nullable=True),
        sa.Column("withdrawal", sa.Text(), nullable=True),
        sa.Column("confirmed_at", sa.Double(), nullable=True),
        sa.Column("withdrawn_at", sa.Double(), nullable=True),
        sa.Column("notice_at", sa.Double(), nullable=True),
        sa.Column("noticed", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("erasures_by_account", "erasures", ["target", "whole_account"])
    op.create_index("erasures_by_date", "erasures", ["target", "requested_at"])
    op.create_index(
        "erasures_by_notice",
        "erasures",
        ["notice_at"],
        sqlite_where=sa.text("notice_at IS NOT NULL"),
        postgresql_where=sa.text("notice_at IS NOT NULL"),
    )
    op.create_table(
        "history",
        sa.Column("seq", NUMBER, autoincrement=False, nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=True),
        sa.Column("request_id", NUMBER, nullable=True),
        sa.Column("erasure_id", NUMBER, nullable=True),
        sa.Column("alert_id", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("seq"),
    )
    op.create_index(
        "history_by_alert",
        "history",
        ["alert_id"],
        sqlite_where=sa.text("alert_id IS NOT NULL"),
        postgresql_where=sa.text("alert_id IS NOT NULL"),
    )
    op.create_index(
        "history_by_erasure",
        "history",
        ["erasure_id"],
        sqlite_where=sa.text("erasure_id IS NOT NULL"),
        postgresql_where=sa.text("erasure_id IS NOT NULL"),
    )
    op.create_index(
        "history_by_request",
        "history",
        ["request_id"],
        sqlite_where=sa.text("request_id IS NOT NULL"),
        postgresql_where=sa.text("request_id IS NOT NULL"),
    )
    op.create_table(
        "lookalikes",
        sa.Column("request_id", NUMBER, autoincrement=False, nullable=False),
        sa.Column("key", sa.LargeBinary(), autoincrement=False, nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("acknowledged_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("request_id", "key"),
    )
    op.create_index("lookalikes_by_target", "lookalikes", ["target", "acknowledged_at"])
    op.create_table(
        "messages",
        sa.Column("seq", NUMBER, autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("extra", sa.Text(), nullable=False),
        sa.Column("erasure_id", NUMBER, nullable=False),
        sa.Column("count", NUMBER, nullable=False),
        sa.Column("still_open", sa.Boolean(), nullable=False),
        sa.Column("taken", sa.Boolean(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("release_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("seq"),
    )
    op.create_index("messages_by_subject", "messages", ["type", "target", "release_at"])
    op.create_table(
        "meta",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "requests",
        sa.Column("id", NUMBER, autoincrement=False, nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("binding", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=True),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("is_new", sa.Boolean(), nullable=False),
        sa.Column("ever_clean", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("watched_from", sa.Double(), nullable=False),
        sa.Column("revision", NUMBER, nullable=False),
        sa.Column("step", NUMBER, nullable=False),
        sa.Column("failures", NUMBER, nullable=False),
        sa.Column("sightings", NUMBER, nullable=False),
        sa.Column("lookalikes", NUMBER, nullable=False),
        sa.Column("run_count", NUMBER, nullable=False),
        sa.Column("run_full_pages", NUMBER, nullable=False),
        sa.Column("next_due", sa.Double(), nullable=True),
        sa.Column("unchecked_since", sa.Double(), nullable=True),
        sa.Column("forgotten_at", sa.Double(), nullable=True),
        sa.Column("gone_at", sa.Double(), nullable=True),
        sa.Column("baseline_at", sa.Double(), nullable=True),
        sa.Column("run_first", sa.Double(), nullable=True),
        sa.Column("run_last", sa.Double(), nullable=True),
        sa.Column("run_gap", sa.Double(), nullable=True),
        sa.Column("unsure_since", sa.Double(), nullable=True),
        sa.Column("sighted_at", sa.Double(), nullable=True),
        sa.Column("clean_at", sa.Double(), nullable=True),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("baseline_read", sa.Text(), nullable=True),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("verdict_reason", sa.Text(), nullable=True),
        sa.Column("run_reads", sa.Text(), nullable=True),
        sa.Column("residue", sa.Text(), nullable=True),
        sa.Column("gone_seq", NUMBER, nullable=True),
        sa.Column("baseline_rank", NUMBER, nullable=True),
        sa.Column("erasure_id", NUMBER, nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("requests_by_due", "requests", ["target", "is_new", "next_due"])
    op.create_index("requests_by_key", "requests", ["key"], unique=True)
    op.create_index("requests_by_state", "requests", ["target", "state", "id", "erasure_id"])
    op.create_index("requests_by_unchecked", "requests", ["target", "unchecked_since"])
    op.create_index(
        "requests_by_unsure",
        "requests",
        ["target", "unsure_since"],
        sqlite_where=sa.text("unsure_since IS NOT NULL"),
        postgresql_where=sa.text("unsure_since IS NOT NULL"),
    )
    op.create_table(
        "targets",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("binding", sa.Text(), nullable=False),
        sa.Column("failures", NUMBER, nullable=False),
        sa.Column("blind_after", sa.Double(), nullable=False),
        sa.Column("max_gap", sa.Double(), nullable=False),
        sa.Column("unsure_for", sa.Double(), nullable=False),
        sa.Column("seconds_per_check", sa.Double(), nullable=False),
        sa.Column("paused_until", sa.Double(), nullable=True),
        sa.Column("last_round_at", sa.Double(), nullable=True),
        sa.Column("last_conclusive_at", sa.Double(), nullable=True),
        sa.Column("retired_at", sa.Double(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("finder_problem", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "unwatched",
        sa.Column("key", sa.LargeBinary(), autoincrement=False, nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
