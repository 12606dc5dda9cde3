"""Adding a value to the text of a JSON file, or taking one out. The rest stays as it is."""

import json
import re
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|\A\ufeff|//[^\r\n]*|/\*(?s:.*?)\*/")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_SPACE = " \t\r\n"

Addition = tuple[int, str]
"""A position in the old text, and what goes in there."""


class Node(NamedTuple):
    key: str | None
    value: Any
    start: int
    """Of its key, if it has one."""
    inside: int
    """Where its value starts."""
    end: int


class Document:
    """Raises `ValueError` unless the text is JSON, but for comments and last commas."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._bare = _COMMENT.sub(_blanked, text)
        self._strict = _LAST_COMMA.sub(_blanked, self._bare)
        json.loads(self._strict)
        self.root = self._node(None, len(text) - len(self._strict.lstrip()))

    def children(self, parent: Node) -> list[Node]:
        found, at = [], self._skip(parent.inside + 1)
        while at < parent.end - 1:
            node = self._node(None, at)
            if isinstance(parent.value, dict):
                node = self._node(node.value, self._skip(node.end))._replace(start=at)
            found.append(node)
            at = self._skip(node.end)
        return found

    def child(self, parent: Node, key: str) -> Node | None:
        """Of two with one key, the last counts."""
        return next((each for each in reversed(self.children(parent)) if each.key == key), None)

    def additions(self, parent: Node, key: str | None, value: object) -> list[Addition]:
        """What makes the value the parent's last child, laid out as the file is."""
        siblings, text = self.children(parent), self.text
        at = len(text[: parent.end - 1].rstrip(_SPACE))
        label = "" if key is None else f"{json.dumps(key)}: "
        has_comma = bool(siblings) and "," in self._bare[siblings[-1].end : parent.end]
        comma = [(siblings[-1].end, ",")] if siblings and not has_comma else []
        whole = text[self.root.inside : self.root.end]
        if self.root.value and "\n" not in whole:
            return [*comma, (at, f"{' ' * bool(siblings)}{label}{json.dumps(value)}")]
        newline = "\r\n" if "\r\n" in text else "\n"
        step = found[1] if (found := re.search(r'\n([ \t]+)"', whole)) else "  "
        outer = self._indent_at(parent.start)
        inner = max(
            [outer + step, *(self._indent_at(each.start) for each in siblings[-1:])], key=len
        )
        lines = f"\n{label}{json.dumps(value, indent=step)}".replace("\n", newline + inner)
        closing = "" if "\n" in text[at : parent.end] else newline + outer
        return [*comma, (at, lines + closing)]

    def without(self, parent: Node, node: Node) -> str:
        siblings, text = self.children(parent), self.text
        start, index = len(text[: node.start].rstrip(_SPACE)), siblings.index(node)
        after = self._bare.find(",", node.end, self._skip(node.end))
        follows_a_comment = self._bare[start - 1] == " "
        if follows_a_comment and "\n" not in text[node.end : self._skip(node.end)]:
            start = node.start  # The rest of its row would end up in that comment.
        if after >= 0:
            return text[:start] + text[node.end : after] + text[after + 1 :]
        if index == 0:
            return text[:start] + text[node.end :]
        before = self._bare.index(",", siblings[index - 1].end)
        return text[:before] + text[before + 1 : start] + text[node.end :]

    def _node(self, key: str | None, at: int) -> Node:
        value, end = json.JSONDecoder().raw_decode(self._strict, at)
        return Node(key, value, at, at, end)

    def _skip(self, at: int) -> int:
        found = _BETWEEN.match(self._strict, at)
        return found.end() if found else at

    def _indent_at(self, at: int) -> str:
        row = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return row.removesuffix(row.lstrip(" \t"))


def added(text: str, additions: list[Addition]) -> str:
    for at, piece in reversed(additions):
        text = text[:at] + piece + text[at:]
    return text


def taken_back(text: str, additions: list[Addition]) -> str:
    for at, piece in additions:
        text = text[:at] + text[at + len(piece) :]
    return text


def _blanked(found: re.Match[str]) -> str:
    """Positions and line numbers stay the same."""
    return found[1] or re.sub(r"[^\n]", " ", found[0])
