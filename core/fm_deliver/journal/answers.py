"""Answers to dialogs, as receipts among the messages. They have no text, and so no digest."""

import time

from fm_deliver.journal.database import Database
from fm_deliver.model.result import Result


def record(database: Database, id: str, pane: str, asked: str, result: Result) -> None:
    """The same `id` again replaces the outcome."""
    outcome = "delivered" if result.outcome == "done" else result.outcome
    with database.transaction() as connection:
        connection.execute(
            "INSERT INTO messages (id, pane, target, asked, digest, command, harness, outcome,"
            " reason, detail, elapsed_ms, time)"
            " VALUES (?1, ?2, ?3, ?4, '', 0, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (id)"
            " DO UPDATE SET outcome = ?6, reason = ?7, detail = ?8, elapsed_ms = ?9",
            (
                *(id, pane, result.target, asked, result.harness, outcome),
                *(result.reason, result.detail, result.elapsed_ms, time.time()),
            ),
        )
