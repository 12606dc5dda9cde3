"""Tools for testing plugins and scripts without a real agent."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fm_deliver.testing.conformance import BackendContract
    from fm_deliver.testing.practice_agent import PracticeAgent

__all__ = ["BackendContract", "PracticeAgent"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Every command imports this package on its way to the practice agent's harness file.
        if name == "PracticeAgent":
            from fm_deliver.testing.practice_agent import PracticeAgent

            return PracticeAgent
        if name == "BackendContract":
            import pytest

            pytest.register_assert_rewrite("fm_deliver.testing.conformance")
            from fm_deliver.testing.conformance import BackendContract

            return BackendContract
        raise AttributeError(name)
