"""The layout of a region, which the gate cuts and a model reads.

A region's planes are the candidate now and on the last few beats, each centred on where it then was;
a wider view of it now; and the same wider view of the scene as it was on the oldest of those beats.

Its path goes back in time from the present. Each point holds x and y from the present place, in crop pixels,
the candidate's contrast, which beats with a bird's wings, and that of its surroundings, in grey levels.
Points from before the candidate was found are NaN.

A model of patches or boxes gets a colour crop of the present frame instead.
"""

CROP_SIZE = 32
BEAT_S = 0.06  # the least time between the frames of a region: every second frame at 30 frames/s
CLOSE_PLANES = 5
CROP_PLANES = CLOSE_PLANES + 2
WIDE_ZOOM_LEVELS = 2  # the wider view covers 2**2 times the width

PATH_POINTS = 31
PATH_STEP_S = 0.1
PATH_VALUES = 4
PATH_SHAPE = (PATH_POINTS, PATH_VALUES)

LAYOUT = {
    "crop_planes": CROP_PLANES,
    "crop_size": CROP_SIZE,
    "path_points": PATH_POINTS,
    "path_values": PATH_VALUES,
}
