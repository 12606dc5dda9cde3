"""Hermes."""

import json

from tests.live.lab.recipes import KEY, Extra, Launch, Options


def _launch(o: Options) -> Launch:
    model = {
        "provider": "custom",
        "default": "fake-model",
        "base_url": f"{o.url}/v1",
        "api_key": KEY,
        "context_length": 200000,
    }
    return Launch(["hermes"], {".hermes/config.yaml": json.dumps({"model": model})})


RECIPE = Extra(
    package="hermes-agent",
    version="0.19.0",
    launch=_launch,
    registry="pypi",
    ready=r"─\n❯",
    busy=r"─\n[⚕⚠] ❯",
    permission=r"Dangerous Command",
)
