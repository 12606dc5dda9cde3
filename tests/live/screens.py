"""What a person recognises on each agent's screen, independent of the product's own rules."""

PERMISSION = {
    "claude": r"Do you want to proceed\?",
    "codex": r"Would you like to run",
    "grok": r"No, reject",
    "opencode": r"Permission required",
    "kimi": r"Approve once",
    "gemini": r"Allow execution of",
}
REJECT_KEY = dict.fromkeys(PERMISSION, "Escape") | {
    "grok": "C-c",
    "hermes": "4",
    "aider": "n Enter",
}

# The command that opens a picker, and words in it. Grok's /model is only a completion popup.
PICKER = {
    "claude": ("/model", r"Select model"),
    "codex": ("/model", r"Select Model"),
    "pi": ("/model", r"Model Name:"),
    "grok": ("/settings", r"Space toggle"),
    "opencode": ("/models", r"Connect provider"),
    "kimi": ("/model", r"Select a model"),
    "gemini": ("/model", r"Select Model"),
}

PLACEHOLDER = {
    "claude": "Press up to edit queued messages",
    "codex": "Ask Codex to do anything",
    "grok": "run the tests",
    "opencode": 'Ask anything… "Fix broken tests"',
    "gemini": "Type your message or @path/to/file",
}

BUSY = {
    "claude": r"esc to interrupt",
    "codex": r"esc to interrupt",
    "pi": r"─ \S Working|\S Working\.\.\.",
    "grok": r"\[stop\]",
    "opencode": r"esc\s+interrupt",
    "kimi": r"[🌑-🌘]|Working…",
    "gemini": r"esc to cancel",
}
