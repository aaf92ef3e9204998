"""Picks the gate that suits a feed."""

from typing import Protocol

from lowsky.core.bundle import Manifest
from lowsky.core.messages import Frame, Scan
from lowsky.core.settings import Settings
from lowsky.gate.gate import Gate


class AnyGate(Protocol):
    def process(self, frame: Frame) -> Scan: ...


def gate_for(settings: Settings, model: Manifest) -> AnyGate:
    if settings.profile != "patrol":
        return Gate(settings.gate, model=model)
    from lowsky.gate.patrol import PatrolGate  # the sky needs none of its geometry

    return PatrolGate(settings, model)
