"""One refusal as each provider words it."""

import math
import time
from dataclasses import dataclass

from tests.live.lab.requests import Json

ERRORS = {
    400: ("invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"),
    401: ("authentication_error", "The login has expired."),
    429: ("rate_limit_error", "The rate limit was reached."),
    500: ("api_error", "Internal server error"),
    529: ("overloaded_error", "Overloaded"),
}
OPENAI_FULL = {
    "code": "context_length_exceeded",
    "message": "This model's maximum context length is 200000 tokens. "
    "However, your messages resulted in 250000 tokens.",
}
GEMINI_FULL = (
    "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)."
)


@dataclass(frozen=True)
class Failure:
    status: int
    resets_at: float | None = None
    retry: bool = False


def refusal(failure: Failure, path: str) -> tuple[Json, int, dict[str, str]]:
    """The body, the status and the headers."""
    status = failure.status
    kind, message = ERRORS[status]
    error: Json = {"type": kind, "message": message}
    headers = {} if failure.retry else {"X-Should-Retry": "false"}
    reset = math.ceil(failure.resets_at or 0)
    wait = math.ceil(reset - time.time()) if reset else None
    if wait:
        headers["Retry-After"] = str(wait)
    if path.endswith("/messages"):
        if status == 429 and wait:
            headers |= {
                "anthropic-ratelimit-unified-status": "rejected",
                "anthropic-ratelimit-unified-reset": str(reset),
                "anthropic-ratelimit-unified-representative-claim": "five_hour",
            }
    elif path.endswith("Content"):
        error["code"] = status = 503 if status == 529 else status
        if status == 400:
            error["message"] = GEMINI_FULL
        elif status == 429:
            # Gemini tries again without end, unless it is told to wait longer than it will.
            error["message"] += f" Please retry in {wait or 120}s."
    elif status == 400:
        error |= OPENAI_FULL
    elif status == 529:
        error["code"], status = "server_is_overloaded", 503
    elif status == 429 and wait and path.endswith("/responses"):
        error |= {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}
        headers |= {
            "x-codex-primary-used-percent": "100.0",
            "x-codex-primary-window-minutes": "300",
            "x-codex-primary-reset-at": str(reset),
        }
    elif status == 429 and wait:
        error["message"] += f" Please try again in {wait}s."
    return {"type": "error", "error": error}, status, headers
