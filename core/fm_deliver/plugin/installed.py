"""Which plugins are installed, each as its entry point's name and module."""

from fm_deliver.plugin import hooks


def built_in_plugins() -> list[tuple[str, str]]:
    from importlib.metadata import distributions

    points = (point for own in distributions(name="fm-deliver") for point in own.entry_points)
    return list(dict.fromkeys((p.name, p.value) for p in points if p.group == hooks.PROJECT))


def installed_plugins() -> list[tuple[str, str]]:
    """The first to claim a name keeps it, so the built-in ones lead and the order is fixed."""
    from importlib.metadata import entry_points

    own = built_in_plugins()
    found = {(p.name, p.value.partition(":")[0].strip()) for p in entry_points(group=hooks.PROJECT)}
    return own + sorted(found.difference(own))
