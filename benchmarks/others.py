"""The rows of `make bench` that need no real agent.

python -m benchmarks.others
"""

from benchmarks import broadcast, classify, idle_watch, long_list, warm_host
from benchmarks.report import Row


def rows() -> list[Row]:
    parts = (classify, long_list, broadcast, warm_host, idle_watch)
    return [row for part in parts for row in part.rows()]


if __name__ == "__main__":
    print(*rows(), sep="\n")
