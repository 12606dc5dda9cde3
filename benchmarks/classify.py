"""Times `fm_deliver.classify` on every recorded 120x40 screen, and on each grown to 1,000 rows.

python -m benchmarks.classify
"""

import statistics
import time
from itertools import cycle, islice

import fm_deliver
from benchmarks.report import Row
from tests.composer.screens import CAPTURES, load_all
from tests.conftest import private_home

COLS, ROWS, MANY_ROWS = 120, 40, 1000
ROUNDS = 3
MOST_MS, MOST_TIMES = 1, 25


def milliseconds(recording, earlier_rows):
    capture = recording.capture
    data = "\n".join([*earlier_rows, capture.screen]).encode()
    x, y = capture.cursor
    started = time.perf_counter()
    fm_deliver.classify(
        data,
        harness=recording.harness,
        cursor=(x, y + len(earlier_rows)),
        cursor_visible=capture.cursor_visible,
        cols=COLS,
        rows=ROWS + len(earlier_rows),
    )
    return (time.perf_counter() - started) * 1000


def history(recording):
    """The screen's own styled rows, over and over."""
    drawn = [f"{row}\x1b[0m" for row in recording.capture.screen.split("\n") if row.strip()]
    return list(islice(cycle(drawn), MANY_ROWS - ROWS))


def rows() -> list[Row]:
    recordings = [
        each
        for each in load_all(CAPTURES)
        if (each.capture.cols, each.capture.rows) == (COLS, ROWS)
    ]
    with private_home():
        pairs = [
            (milliseconds(each, []), milliseconds(each, history(each)))
            for each in recordings * ROUNDS
        ]
    short, tall = zip(*pairs, strict=True)
    one, many = statistics.median(short), statistics.median(tall)
    spread = f"p95 {statistics.quantiles(short, n=20)[-1]:.2f} ms, {len(recordings)} recordings"
    return [
        Row("`classify` on a 120x40 screen", one, MOST_MS, "ms", spread),
        Row(
            "`classify` on 1,000 rows",
            many / one,
            MOST_TIMES,
            "x 40 rows",
            f"{many:.2f} ms against {one:.2f} ms",
        ),
    ]


if __name__ == "__main__":
    print(*rows(), sep="\n")
