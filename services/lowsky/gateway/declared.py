"""Keeps the feeds as the site's YAML file declares them."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from lowsky.bus.feeds import FeedRegistry, new_uid
from lowsky.core.deployment import Deployment
from lowsky.core.errors import LowskyError
from lowsky.core.logs import logger
from lowsky.core.settings import MapSettings
from lowsky.core.site import Site, load_site
from lowsky.gateway.checks import FeedChecks
from lowsky.gateway.models import Models
from lowsky.maps.loading import check_maps, maps_edition
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.feeds_pb2 import FEED_KIND_PULLED, FEED_KIND_UPLOADED, Feed
from lowsky.video.urls import public_name

MODEL_WAIT_S = 8.0  # in all, since the service's pulse waits too


class DeclaredFeeds:
    def __init__(
        self, deployment: Deployment, registry: FeedRegistry, checks: FeedChecks, models: Models
    ) -> None:
        """Raises if the file is bad."""
        self._path, self._max_feeds = deployment.config, deployment.max_feeds
        self._registry = registry
        self._checks = checks
        self._models = models
        self._maps: set[MapSettings] = set()  # those that the file named when it was last read
        self._loaded = self._last_seen = self._look()
        self._checks.site, self._wanted = self._load()
        self._applied_to = b""  # the life of Redis that has these feeds
        self._complaints: set[tuple[str, str]] = set()

    def refresh(self) -> None:
        """Reads the file once it or a map has changed and then held still: editors write in parts."""
        seen, before = self._look(), self._last_seen
        self._last_seen = seen
        if seen != before or seen == self._loaded:
            return
        self._loaded = seen
        try:
            if seen[0] == b"":  # far more often a failed write than a wish to stop every camera
                raise LowskyError(f"{self._path}: is empty; to remove all its feeds, leave `feeds:` in it")
            site, wanted = self._load()
            new_models = _models_of(wanted) - _models_of(self._wanted)
            for model in new_models:
                self._models.warm(model, MODEL_WAIT_S / len(new_models))
        except LowskyError as error:
            logger().error("the site's file is ignored until it is mended", problem=str(error))
            return
        self._checks.site, self._wanted, self._applied_to = site, wanted, b""

    def reconcile(self) -> None:
        """Does nothing unless the file has changed or Redis was emptied."""
        if (life := self._registry.life()) == self._applied_to:
            return
        present = {record.feed.id: record for record in self._registry.all()}
        complete = True
        for feed_id in [*sorted(present.keys() - self._wanted.keys()), *self._wanted]:  # removals make room
            try:
                self._settle(feed_id, present.get(feed_id))
            except LowskyError as error:
                complete &= feed_id not in self._wanted
                self._complain(feed_id, str(error))
        if complete:  # or else try again: a feed that is in the way may be removed
            self._applied_to, self._complaints = life, set()

    def _settle(self, feed_id: str, present: FeedRecord | None) -> None:
        wanted = self._wanted.get(feed_id)
        if present is None:
            assert wanted
            wanted.uid = new_uid()
            self._registry.add(wanted, self._max_feeds)
        elif wanted is None and present.feed.declared:
            self._registry.remove(feed_id)
        elif wanted is None:
            if present.feed.kind != FEED_KIND_UPLOADED and self._rebase(present):
                self._registry.update(feed_id, self._rebase)
        elif present.feed.kind != FEED_KIND_PULLED:
            raise LowskyError("a pushed or uploaded feed has this id; remove it, or choose another id")
        elif _overwrite(wanted, present):
            self._registry.update(feed_id, partial(_overwrite, wanted))

    def _rebase(self, record: FeedRecord) -> bool:
        """Puts a caller's settings on top of the file's common ones, and says whether that changed them."""
        before = _essence(record)
        self._checks.apply_settings(record)
        return _essence(record) != before

    def _complain(self, feed_id: str, problem: str) -> None:
        if (feed_id, problem) not in self._complaints:
            self._complaints.add((feed_id, problem))
            logger().error("a feed can't follow the site's file", feed=feed_id, problem=problem)

    def _look(self) -> tuple[bytes | None, set[str]]:
        return _content(self._path), {maps_edition(each) for each in self._maps} - {""}

    def _load(self) -> tuple[Site, dict[str, FeedRecord]]:
        site = load_site(self._path, public_name) if self._path else Site({}, {}, {})
        if len(site.feeds) > self._max_feeds:
            raise LowskyError(f"{self._path}: feeds: there are more than the limit of {self._max_feeds:,}")
        common = site.settings_with({})
        self._maps = {common.map, *(declared.settings.map for declared in site.feeds.values())}
        try:
            check_maps(replace(common, rules=()))  # a rule may name a zone that each feed draws for itself
        except LowskyError as error:
            raise LowskyError(f"{self._path}: {error}") from None
        wanted = {}
        for feed_id, declared in site.feeds.items():
            feed = Feed(id=feed_id, url=declared.url, model=declared.model)
            feed.settings.update(json.loads(declared.settings.to_json()))
            try:
                wanted[feed_id] = self._checks.record(feed, declared.settings)
            except LowskyError as error:
                raise LowskyError(f"{self._path}: feeds.{feed_id}: {error}") from None
            wanted[feed_id].feed.declared = True
        return site, wanted


def _overwrite(wanted: FeedRecord, record: FeedRecord) -> bool:
    """Says whether that changed the record."""
    feed, before = record.feed, _essence(record)
    feed.url, feed.model, feed.declared = wanted.feed.url, wanted.feed.model, True
    feed.settings.CopyFrom(wanted.feed.settings)
    record.settings_json, record.maps_edition = wanted.settings_json, wanted.maps_edition
    record.site, feed.site = wanted.site, wanted.feed.site
    return _essence(record) != before


def _essence(record: FeedRecord) -> tuple[object, ...]:
    return record.feed.url, record.feed.model, record.feed.declared, record.settings_json, record.maps_edition


def _models_of(records: dict[str, FeedRecord]) -> set[str]:
    return {record.feed.model for record in records.values()}


def _content(path: Path | None) -> bytes | None:
    with suppress(OSError):
        return path.read_bytes() if path else None
    return None
