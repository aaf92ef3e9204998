"""Checks what a caller or the site's file says of a feed, and makes its record."""

from google.protobuf import json_format

from lowsky.bus.feeds import new_uid
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.core.messages import UNKNOWN
from lowsky.core.settings import Settings
from lowsky.core.site import Site, check_feed_id
from lowsky.gateway.models import DEFAULT, Models
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.feeds_pb2 import FEED_KIND_PULLED, FEED_KIND_PUSHED, Feed
from lowsky.video.networks import Networks

MAX_SETTINGS_BYTES = 256 * 2**10


class FeedChecks:
    def __init__(self, deployment: Deployment, models: Models) -> None:
        self.site = Site({}, {}, {})  # replaced when the file changes
        self._networks = Networks(deployment.allowed_networks)
        self._models = models

    def record(self, given: Feed, settings: Settings | None = None) -> FeedRecord:
        """Takes only the fields that are a caller's to set. The default settings are the feed's own."""
        check_feed_id(given.id)
        if given.url:
            self.check_url(given.url)
        kind = FEED_KIND_PULLED if given.url else FEED_KIND_PUSHED
        feed = Feed(id=given.id, url=given.url, model=given.model or DEFAULT, kind=kind)
        if given.settings.fields:
            feed.settings.CopyFrom(given.settings)
        return FeedRecord(uid=new_uid(), feed=feed, settings_json=self.settings_json(feed, settings))

    def check_url(self, url: str) -> None:
        if "=***" in url:
            raise LowskyError("url: has *** in place of a secret; give the whole address")
        try:
            self._networks.check_url(url)
        except LowskyError as error:
            raise LowskyError(f"url: {error}") from None

    def settings_json(self, feed: Feed, settings: Settings | None = None) -> str:
        settings = settings or self._own_settings(feed)
        classes = self._models.manifest(feed.model).classes
        if strange := set(settings.fusion.alert_on) - {*classes, UNKNOWN}:
            raise LowskyError(
                f"fusion.alert_on: the model has no class {min(strange)!r}; it has {', '.join(classes)}"
            )
        return settings.to_json()

    def _own_settings(self, feed: Feed) -> Settings:
        if feed.settings.ByteSize() > MAX_SETTINGS_BYTES:
            raise LowskyError(f"settings: should take at most {MAX_SETTINGS_BYTES:,} bytes")
        try:
            return self.site.settings_with(json_format.MessageToDict(feed.settings))
        except (ValueError, json_format.Error):
            raise LowskyError("settings: every number should be finite") from None
