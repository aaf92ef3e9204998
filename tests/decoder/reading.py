"""Shorthands for reading a source in tests."""

import numpy as np

from lowsky.core.errors import SourceError
from lowsky.decoder.decoder import Decoder
from lowsky.video.sources import find_sources


def decoder_of(name, **settings):
    (source,) = find_sources([name])
    return Decoder(source, **settings)


def read(name, **settings):
    with decoder_of(name, **settings) as decoder:
        return list(decoder)


def read_to_error(name):
    """The frames that came before the error, and the error."""
    frames = []
    try:
        with decoder_of(name) as decoder:
            for frame in decoder:
                frames.append(frame)
    except SourceError as error:
        return frames, error
    raise AssertionError(f"{len(frames)} frames were read without an error")


def dot_centre(grey):
    rows, columns = np.nonzero(grey < 90)
    return columns.mean() + 0.5, rows.mean() + 0.5
