"""From a config section to its target."""

from forgetwatch.clock import Clock
from forgetwatch.config.targets import AnyTarget, CairnHostedSection, CairnLocalSection
from forgetwatch.targets.base import Target
from forgetwatch.targets.cairn_hosted import CairnHosted
from forgetwatch.targets.cairn_local import CairnLocal
from forgetwatch.targets.described import Described


def build(name: str, config: AnyTarget, clock: Clock) -> Target:
    if isinstance(config, CairnHostedSection):
        return CairnHosted(name, config, clock)
    if isinstance(config, CairnLocalSection):
        return CairnLocal(name, config, clock)
    return Described(name, config, clock)
