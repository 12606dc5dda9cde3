"""Plugins from outside the project, installed in a folder of their own."""

from textwrap import dedent, indent

HANG = "__import__('threading').Event().wait()"


def install(folder, **sources):
    """Give each plugin a module and an entry point. Returns the environment that finds them."""
    info = folder / "a_outsiders-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: a-outsiders\nVersion: 1\n")
    points = "".join(f"{name} = outside_{name}\n" for name in sources)
    (info / "entry_points.txt").write_text(f"[fm_deliver]\n{points}")
    for name, source in sources.items():
        (folder / f"outside_{name}.py").write_text(source)
    return {"PYTHONPATH": str(folder)}


def hook_source(body, hook="register_backends"):
    return f"from fm_deliver.plugin import *\n@hookimpl\ndef {hook}():\n    {body}\n"


def backend_source(name, methods="", spec="", base="Blank"):
    """A backend with one blank pane, `%0`, but for the methods given."""
    offer = f"return [BackendSpec(name={name!r}, load=__name__ + ':Outside', {spec})]"
    classes = f"""
        from fm_deliver_tmux.backend import Tmux
        class Blank(Backend):
            def panes(self): return [PaneInfo(address="%0")]
            def capture(self, address): return Capture(screen="")
            def paste(self, address, text, seen): pass
            def press(self, address, keys, seen): pass
        class Outside({base}):
            pass
    """
    return hook_source(offer) + dedent(classes) + indent(dedent(methods), "    ") + "\n"
