"""Checks what a caller or the site's file says of a feed, and makes its record."""

from typing import TYPE_CHECKING

from google.protobuf import json_format

from lowsky.bus.feeds import new_uid
from lowsky.core.bundle import model_for
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.core.settings import FILE_KEYS, Settings
from lowsky.core.site import Site, Tree, check_feed_id
from lowsky.gateway.models import Models
from lowsky.maps.loading import check_maps, maps_edition
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.feeds_pb2 import FEED_KIND_PULLED, FEED_KIND_PUSHED, FEED_KIND_UPLOADED, Feed
from lowsky.video.networks import Networks

if TYPE_CHECKING:
    from lowsky.geo.route import Route

MAX_SETTINGS_BYTES = 256 * 2**10
SERVERS_OWN_KEYS = (*FILE_KEYS, ("map", "crs"))  # a coordinate system can name a file too


class FeedChecks:
    def __init__(self, deployment: Deployment, models: Models) -> None:
        self.site = Site({}, {}, {})  # replaced when the file changes
        self._networks = Networks(deployment.allowed_networks)
        self._models = models

    def record(
        self,
        given: Feed,
        settings: Settings | None = None,
        uploaded: bool = False,
        route: Route | None = None,
    ) -> FeedRecord:
        """Takes only the fields that are a caller's to set. The default settings are the feed's own."""
        check_feed_id(given.id)
        if given.url and uploaded:
            raise LowskyError("an uploaded file's feed has no url")
        if given.url:
            self.check_url(given.url)
        kind = FEED_KIND_UPLOADED if uploaded else FEED_KIND_PULLED if given.url else FEED_KIND_PUSHED
        feed = Feed(id=given.id, url=given.url, model=given.model, kind=kind)
        if given.settings.fields:
            feed.settings.CopyFrom(given.settings)
        record = FeedRecord(uid=new_uid(), feed=feed)
        self.apply_settings(record, settings, route)
        return record

    def check_url(self, url: str) -> None:
        if "=***" in url:
            raise LowskyError("url: has *** in place of a secret; give the whole address")
        try:
            self._networks.check_url(url)
        except LowskyError as error:
            raise LowskyError(f"url: {error}") from None

    def apply_settings(
        self, record: FeedRecord, settings: Settings | None = None, route: Route | None = None
    ) -> None:
        """Checks the settings, and sets all in the record that follows from them."""
        settings = settings or self._own_settings(record.feed)
        record.feed.model = record.feed.model or model_for(settings.profile).name
        model = self._models.manifest(record.feed.model)
        model.check_profile(settings.profile)
        settings.check_classes(model.classes)
        record.maps_edition = maps_edition(settings.map)
        check_maps(settings, route)
        record.settings_json = settings.to_json()
        is_live = record.feed.kind != FEED_KIND_UPLOADED
        record.feed.site = settings.site_name(is_live) or ""
        record.site = record.feed.site if is_live else ""

    def _own_settings(self, feed: Feed) -> Settings:
        if feed.settings.ByteSize() > MAX_SETTINGS_BYTES:
            raise LowskyError(f"settings: should take at most {MAX_SETTINGS_BYTES:,} bytes")
        try:
            override = json_format.MessageToDict(feed.settings)
        except ValueError, json_format.Error:
            raise LowskyError("settings: every number should be finite") from None
        _check_names_no_file(override)
        return self.site.settings_with(override)


def _check_names_no_file(override: Tree) -> None:
    for section, key in SERVERS_OWN_KEYS:
        if isinstance(part := override.get(section), dict) and key in part:
            hint = f"; an upload can bring its {key} along" * (key in ("telemetry", "route"))
            raise LowskyError(f"{section}.{key}: only the site's YAML file, on the server, may set it{hint}")
