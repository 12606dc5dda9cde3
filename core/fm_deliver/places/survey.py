"""Finding the agent panes of every multiplexer that is running."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from fm_deliver.composer.identify import identify
from fm_deliver.journal.outbox import Outbox
from fm_deliver.model.backend import Backend
from fm_deliver.model.capture import Capture
from fm_deliver.model.errors import Error, InputError, JournalError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target, parse_target
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.setup import Setup
from fm_deliver.places.targets import ask_each, worth_reporting
from fm_deliver.plugin.calls import Call

Agents = list[tuple[Endpoint, Look]]
Finding = tuple[Agents, Error | None]
_Find = Callable[[Setup, Target, Backend, Collection[str] | None], Finding]
_Servers = dict[str, set[str]]
AT_ONCE = 16


def agents_on(
    setup: Setup, server: Target, backend: Backend, only: Collection[str] | None
) -> Finding:
    """`server` is a target without an address. `only` holds the addresses to look at."""
    try:
        listed = backend.panes()
    except Error as error:
        return [], error
    harnesses, clients = setup.registry.harnesses, setup.registry.clients
    return look_at(
        [
            Endpoint(setup, replace(server, address=pane.address), backend)
            for pane in listed
            if (only is None or pane.address in only)
            and identify(pane.foreground, harnesses, clients).kind not in ("shell", "program")
        ]
    )


def survey(
    setup: Setup, *, remembered: bool = False, find: _Find = agents_on
) -> tuple[Agents, dict[str, Error]]:
    """The agents, and the error of each backend that runs but can't be read.

    `remembered` adds the panes of other servers that had a launch or have stored messages.
    """
    others = _remembered(setup) if remembered else {}
    answers = ask_each(
        setup.registry.backends, lambda name: _on_backend(setup, name, others.get(name, {}), find)
    )
    agents = [agent for found, _ in answers.values() for agent in found]
    return agents, {name: error for name, (_, error) in answers.items() if error}


def _remembered(setup: Setup) -> dict[str, _Servers]:
    """Addresses, by backend and server."""
    backends = setup.registry.backends
    found: dict[str, _Servers] = {}
    with suppress(JournalError):
        for key in Outbox(setup.journal).known_panes():
            with suppress(InputError):
                pane = parse_target(key, backends)
                if pane.backend and pane.server and not backends[pane.backend].private:
                    servers = found.setdefault(pane.backend, {})
                    servers.setdefault(pane.server, set()).add(pane.address)
    return found


def _on_backend(setup: Setup, name: str, others: _Servers, find: _Find) -> Finding:
    registry = setup.registry
    try:
        usual = registry.backend(name)
        entire = set(usual.other_servers())
    except Error as error:
        return [], error if worth_reporting(registry, name, error) else None

    def on_server(server: str | None) -> Finding:
        try:
            backend = registry.backend(name, server) if server else usual
        except Error as error:
            return [], error
        whole = Target(backend=name, server=server, address="")
        return find(
            setup, whole, backend, None if server is None or server in entire else others[server]
        )

    servers = [None, *sorted((others.keys() | entire) - {usual.server})]
    calls = [Call(partial(on_server, server)) for server in servers]
    findings = [call.result() for call in calls]
    errors = (error for _, error in findings if error and worth_reporting(registry, name, error))
    return [agent for found, _ in findings for agent in found], next(errors, None)


def look_at(endpoints: list[Endpoint]) -> Finding:
    agents: Agents = []
    errors: list[Error] = []
    for start in range(0, len(endpoints), AT_ONCE):
        for endpoint, looking in _begin_looks(endpoints[start : start + AT_ONCE]):
            try:
                look = looking()
            except Error as error:
                errors.append(error)
                continue
            if look.reading.harness and look.reading.activity != "gone":
                agents.append((endpoint, look))
        if fatal := _first(errors, (Reason.BACKEND_TIMEOUT, Reason.BAD_PLUGIN)):
            return agents, fatal  # Every further batch could take as long.
    return agents, next((error for error in errors if error.reason is not Reason.NO_PANE), None)


def _begin_looks(endpoints: list[Endpoint]) -> list[tuple[Endpoint, Callable[[], Look]]]:
    """They are of one server."""
    captures: Mapping[str, Capture] = {}
    with suppress(Error):  # As when one of them has closed.
        captures = endpoints[0].backend.captures([each.address for each in endpoints])
    return [
        (each, partial(each.look_at, captures[each.address]))
        if each.address in captures
        else (each, Call(each.look).result)
        for each in endpoints
    ]


def _first(errors: Iterable[Error], reasons: tuple[Reason, ...]) -> Error | None:
    return next((error for error in errors if error.reason in reasons), None)


def directory_of(look: Look) -> str | None:
    if look.capture.cwd or not look.occupant.pid:
        return look.capture.cwd
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(look.occupant.pid).cwd()
    return None
