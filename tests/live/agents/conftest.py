from types import SimpleNamespace

from tests.live.staging import permission_words


def pytest_collection_modifyitems(config, items):
    """The cases about a permission dialog are left out for an agent that never asks."""

    def is_moot(item):
        name = item.callspec.params.get("running") if hasattr(item, "callspec") else None
        about_dialog = item.path.parent.name == "agents" and "dialog" in item.originalname
        return about_dialog and not permission_words(SimpleNamespace(name=name))

    config.hook.pytest_deselected(items=[item for item in items if is_moot(item)])
    items[:] = [item for item in items if not is_moot(item)]
