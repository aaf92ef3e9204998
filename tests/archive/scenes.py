"""Plays the part of fusion: reports the dot of `tests.media` during given spans."""

import json

from lowsky.archive.archive import Archive
from lowsky.core.messages import Event, Sighting, Update
from lowsky.decoder.decoder import Decoder
from lowsky.video.sources import find_sources
from tests.media import dot_box


class Script:
    """Each event is a list of (start, end) spans in which its object is seen."""

    def __init__(self, events, opening_delay=0.3, closing_delay=1.0, box=dot_box):
        self.events, self.box = events, box
        self.opening_delay, self.closing_delay = opening_delay, closing_delay
        self.seen, self.opened, self.closed = {}, set(), set()

    def event(self, track):
        return Event(f"e{track}", "source", track, "drone", 0.9, *self.seen[track])

    def update(self, index, time, last=False):
        update = Update(time)
        for track, spans in enumerate(self.events):
            if not last and any(start <= time <= end for start, end in spans):
                update.sightings.append(Sighting(index, time, "drone", 0.9, self.box(index), track))
                self.seen[track] = (self.seen.get(track, (time,))[0], time)
            if track not in self.seen or track in self.closed:
                continue
            if track not in self.opened and (last or time >= self.seen[track][0] + self.opening_delay):
                self.opened.add(track)
                update.opened.append(self.event(track))
            if track in self.opened and (last or time > spans[-1][1] + self.closing_delay):
                self.closed.add(track)
                update.closed.append(self.event(track))
        return update


def record(name, out, script, until=float("inf")):
    """The events, by id, of a run over a real source."""
    events = []
    with Decoder(find_sources([name])[0]) as decoder:
        archive = Archive(out, decoder.footage)
        for frame in decoder:
            events += archive.process(script.update(frame.index, frame.time))
            if frame.time > until:
                break
        events += archive.process(script.update(frame.index, frame.time, last=True)) + archive.finish()
    return {event.id: event for event in events}


def manifest_of(out, event):
    return json.loads((out / "evidence" / event.id / "manifest.json").read_text())
