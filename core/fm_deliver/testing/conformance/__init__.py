"""The backend contract, as tests to inherit. It needs pytest."""

from fm_deliver.testing.conformance.lifetime import Lifetime
from fm_deliver.testing.conformance.relaunching import Relaunching
from fm_deliver.testing.conformance.seeing import Seeing
from fm_deliver.testing.conformance.writing import Writing


class BackendContract(Seeing, Writing, Lifetime, Relaunching):
    """Inherit this in a `Test...` class, and supply the fixture `backend`.

        class TestMine(BackendContract):
            @pytest.fixture
            def backend(self):
                with my_private_server() as server:
                    yield MyBackend(server)

    The server must run on this machine. The tests touch only panes that they open. A backend
    without `open` and `close` overrides `open_pane` and `close_pane`. What a capture declares
    unknown is not held against it; what it claims must be true.
    """
