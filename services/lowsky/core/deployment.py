"""How the services find each other, and their limits. Each field is read from LOWSKY_ and its name."""

import os
import socket
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, IPvAnyNetwork, ValidationError

from lowsky.core.errors import LowskyError

PREFIX = "LOWSKY_"
Secret = Annotated[str, Field(repr=False)]  # in a `type` statement, pydantic would ignore the Field
Networks = Annotated[tuple[IPvAnyNetwork, ...], BeforeValidator(lambda text: text.replace(",", " ").split())]


class Deployment(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    redis_url: Secret = ""  # the durable one
    media_redis_url: Secret = ""
    s3_url: str = ""  # http://host:port or https://host:port
    s3_access_key: Secret = ""
    s3_secret_key: Secret = ""
    s3_bucket: str = "lowsky"

    gateway_listen: str = "127.0.0.1:50051"
    console_listen: str = "127.0.0.1:8443"
    detector_listen: str = "127.0.0.1:50052"
    detector_address: str = "127.0.0.1:50052"
    metrics_listen: str = "127.0.0.1:0"
    tokens_file: Path | None = None
    detector_token: Secret = ""
    metrics_token: Secret = ""
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_ca: Path | None = None  # the default is the system's authorities
    plaintext: bool = False  # only where something else encrypts, such as a service mesh

    config: Path | None = None  # the site's YAML file
    models_dir: Path | None = None
    spool_dir: Path | None = None
    pair: str = Field(default_factory=socket.gethostname)  # joins a decoder to its gate
    allowed_networks: Networks = ()  # none means any
    retention_days: float = Field(30, gt=0)
    max_feeds: int = Field(1000, gt=0)
    max_upload_bytes: int = Field(20 * 2**30, gt=0)
    max_frame_pixels: int = Field(4096 * 4096, gt=0)

    ray_address: str = ""  # none means a Ray of the detector's own
    min_replicas: int = Field(1, ge=1)
    max_replicas: int = Field(4, ge=1)
    gpu_share: float = Field(0.25, gt=0, le=1)  # of one GPU, for each replica
    detector_device: Literal["auto", "cpu", "gpu"] = "auto"  # auto: a GPU if Ray has one at the moment

    @classmethod
    def from_environment(cls) -> Self:
        given = {name: text for name in cls.model_fields if (text := os.environ.get(PREFIX + name.upper()))}
        try:
            return cls.model_validate(given)
        except ValidationError as invalid:
            error = invalid.errors()[0]
        raise LowskyError(f"{PREFIX}{str(error['loc'][0]).upper()}: {error['msg'].removeprefix('Input ')}")

    def require(self, *names: str) -> None:
        if missing := [PREFIX + name.upper() for name in names if not getattr(self, name)]:
            raise LowskyError(f"set {' and '.join(missing)}, or start everything with `lowsky up`")
