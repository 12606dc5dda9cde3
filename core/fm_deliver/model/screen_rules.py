"""The tables of a harness file that say how to recognise an agent and read its screen."""

from fm_deliver.model.rules import Rules


class ProcessRules(Rules, frozen=True, kw_only=True):
    pass


class ComposerRules(Rules, frozen=True, kw_only=True):
    pass


class ActivityRules(Rules, frozen=True, kw_only=True):
    pass


class DialogRule(Rules, frozen=True, kw_only=True):
    pass
