"""`lowsky outlets`."""

from pathlib import Path

import click

from lowsky.core.errors import LowskyError


@click.group()
def outlets() -> None:
    """Check the webhooks, MQTT brokers and email that alerts are sent to."""


@outlets.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--config", metavar="SITE.yaml", type=Path, envvar="LOWSKY_CONFIG", required=True, help="The site's file."
)
def test(names: tuple[str, ...], config: Path) -> None:
    """Send a test message to each outlet, or to those named.

    It goes from this machine, once, and the services needn't be running.
    """
    from lowsky.core.site import load_site
    from lowsky.video.urls import public_name

    try:
        from lowsky.gateway.outlets.delivery import deliver
        from lowsky.gateway.outlets.message import trial_message
    except ModuleNotFoundError as error:
        raise LowskyError(f"outlets need {error.name}: install lowsky with its `services` extra") from None

    site = load_site(config, public_name)
    known = {outlet.name: outlet for outlet in site.alerting.outlets}
    if not known:
        raise LowskyError(f"{config}: has no `outlets`")
    if strange := set(names) - set(known):
        raise LowskyError(f"{config}: has no outlet named {min(strange)}; it has {', '.join(known)}")
    failed = []
    for name in names or known:
        failure = deliver(known[name], trial_message(site))
        click.echo(f"{name}: {f'failed: {failure}' if failure else 'sent'}")
        failed += [name] if failure else []
    if failed:
        raise LowskyError(f"no message reached {', '.join(failed)}")
