"""From a config section to its receiver."""

from collections.abc import Callable

from forgetwatch.clock import Clock
from forgetwatch.config.receivers import ReceiverSection
from forgetwatch.receivers.alertmanager import Alertmanager
from forgetwatch.receivers.base import Receiver
from forgetwatch.receivers.discord import Discord
from forgetwatch.receivers.slack import Slack
from forgetwatch.receivers.webhook import Webhook

_KINDS: dict[str, Callable[[ReceiverSection, Clock], Receiver]] = {
    "webhook": Webhook,
    "slack": Slack,
    "discord": Discord,
    "alertmanager": Alertmanager,
}


def build(config: ReceiverSection, clock: Clock) -> Receiver:
    return _KINDS[config.kind](config, clock)
