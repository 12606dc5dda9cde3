"""The agents that the lab installs on request. Each module here has the `RECIPE` of one."""

import importlib
import pkgutil

from tests.live.lab.recipes import Extra

EXTRAS: dict[str, Extra] = {
    module.name.removesuffix("_"): importlib.import_module(f"{__name__}.{module.name}").RECIPE
    for module in pkgutil.iter_modules(__path__)
}
