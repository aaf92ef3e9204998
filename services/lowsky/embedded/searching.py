"""What a patrol's photos and its video frames share on their way through the stages."""

from lowsky.core.camera_settings import CameraSettings
from lowsky.core.messages import Floats, Footprint, Scan
from lowsky.detector.detector import Detector
from lowsky.embedded.records import Look
from lowsky.preprocess.search import search


def search_scan(scan: Scan, detector: Detector) -> Floats:
    return search(scan.tiles, scan.size_wh, detector.manifest, detector.answer)


def look_at(source: str, scan: Scan, camera: CameraSettings) -> Look:
    pose = camera.complete(scan.pose)
    aircraft = None if pose.lat is None or pose.lon is None else (pose.lat, pose.lon)
    return Look(source, scan.frame, scan.time, scan.utc, aircraft, scan.footprint or Footprint())
