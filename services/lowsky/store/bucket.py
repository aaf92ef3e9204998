"""Plain S3 calls, with errors that tell a missing object from a store that is away."""

import io
import mimetypes
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO, cast

import urllib3
from minio import Minio
from minio.error import MinioException, S3Error

from lowsky.core.deployment import Deployment
from lowsky.core.errors import AwayError, LowskyError

CHUNK_BYTES = 2**20


class MissingError(LowskyError):
    pass


class Bucket:
    """Any method may raise `AwayError`. The bucket is made on the first write."""

    def __init__(self, deployment: Deployment) -> None:
        deployment.require("s3_url", "s3_access_key", "s3_secret_key")
        self._name = deployment.s3_bucket
        scheme, _, host = deployment.s3_url.rstrip("/").partition("://")
        trusted = ssl.create_default_context() if scheme == "https" else None
        if trusted and deployment.tls_ca:
            trusted.load_verify_locations(deployment.tls_ca)
        timeout = urllib3.Timeout(connect=2, read=30)
        pool = urllib3.PoolManager(timeout=timeout, retries=urllib3.Retry(1), maxsize=16, ssl_context=trusted)
        try:
            keys = deployment.s3_access_key, deployment.s3_secret_key
            self._client = Minio(host, *keys, secure=scheme != "http", http_client=pool)
        except ValueError:
            raise LowskyError("LOWSKY_S3_URL: should be like http://host:9000, or https://") from None
        self._made = False

    def put(self, key: str, content: bytes | Path | IO[bytes]) -> None:
        kind = mimetypes.guess_type(key)[0] or "application/octet-stream"
        with self._asking(key, missing=AwayError):  # the bucket has gone, and the next try makes it again
            if not self._made and not self._client.bucket_exists(self._name):
                self._make()
            self._made = True
            if isinstance(content, Path):
                self._client.fput_object(self._name, key, str(content), kind)
            else:
                file = io.BytesIO(content) if isinstance(content, bytes) else cast(BinaryIO, content)
                size = file.seek(0, io.SEEK_END)
                file.seek(0)
                self._client.put_object(self._name, key, file, size, kind)

    def chunks(self, key: str) -> Iterator[bytes]:
        with self._asking(key):
            response = self._client.get_object(self._name, key)
            try:
                yield from response.stream(CHUNK_BYTES)
            finally:
                response.close()
                response.release_conn()

    def download(self, key: str, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(self.chunks(key))

    def keys(self, prefix: str) -> Iterator[str]:
        try:
            with self._asking(prefix):
                for found in self._client.list_objects(self._name, prefix, recursive=True):
                    yield found.object_name or ""
        except MissingError:
            return

    def delete(self, key: str) -> None:
        try:
            with self._asking(key):
                self._client.remove_object(self._name, key)
        except MissingError:
            return

    def _make(self) -> None:
        try:
            self._client.make_bucket(self._name)
        except S3Error as error:
            if error.code != "BucketAlreadyOwnedByYou":
                raise

    @contextmanager
    def _asking(self, key: str, missing: type[LowskyError] = MissingError) -> Iterator[None]:
        try:
            yield
        except S3Error as error:
            self._made &= error.code != "NoSuchBucket"
            if error.code in ("NoSuchKey", "NoSuchBucket"):
                raise missing(f"{key} is not in the bucket") from None
            raise AwayError(f"the store refused the call ({error.code})") from None
        except (MinioException, urllib3.exceptions.HTTPError) as error:
            raise AwayError(f"the store can't be reached ({type(error).__name__})") from None
