"""Whether a machine could be the size that its box has on the ground."""

from lowsky.core.framing import HEIGHT_DOUBT, LEAST_HEIGHT_M
from lowsky.core.pose import Pose
from lowsky.fusion.spot import Spot

# From a mini digger seen end on, to a long-reach boom, a road train and a crane.
LENGTHS_M = {"excavator": (2.5, 22.0), "bulldozer": (2.5, 12.0), "truck": (3.0, 28.0), "machine": (2.5, 35.0)}


def is_possible(label: str, spot: Spot, pose: Pose) -> bool:
    """In doubt it is, since a missed machine costs more than a false one."""
    height = pose.above_take_off_m if pose.above_ground_m is None else pose.above_ground_m
    if label not in LENGTHS_M or not spot.length_m or (height is not None and height < LEAST_HEIGHT_M):
        return True
    least, most = LENGTHS_M[label]
    return (spot.is_cut or spot.length_m * HEIGHT_DOUBT >= least) and spot.length_m <= HEIGHT_DOUBT * most
