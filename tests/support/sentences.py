"""Finds the sentences that the source shows to people."""

import ast
import re


def sentences(node):
    """Strings for people: no docstring, pattern, help for an option or part of a command line."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("re.compile", "click.option"):
        return
    if isinstance(node, ast.JoinedStr | ast.Constant):
        parts = getattr(node, "values", [node])
        text = "".join(str(part.value) if isinstance(part, ast.Constant) else "X" for part in parts)
        if len(re.findall(r"(?<!\S)[A-Za-z]{2,}", text)) > 1 or text.endswith("."):
            yield text
        return
    for child in ast.iter_child_nodes(node):
        yield from sentences(child)
