"""Reads labelled pictures and video, in the formats that labelling tools export."""

from lowsky.training.data.decoding import pictures
from lowsky.training.data.reading import read_dataset
from lowsky.training.data.samples import Dataset, Sample
from lowsky.training.data.splitting import split

__all__ = ["Dataset", "Sample", "pictures", "read_dataset", "split"]
