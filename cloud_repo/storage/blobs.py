"""Where packages are kept: an S3 bucket, or a folder. A blob's key ends in its SHA-256."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import urllib3
from minio import Minio
from minio.error import MinioException, S3Error

from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.files import make_folder, remove_abandoned_drafts, write_atomically
from ota_core.io.http import reaching
from ota_core.io.streams import CHUNK_SIZE, file_chunks


class BlobStore(Protocol):
    def put(self, key: str, source: Path) -> None:
        """Store a file whole, or not at all."""

    def size(self, key: str) -> int | None:
        """None if there is no such blob."""

    def read(self, key: str, start: int = 0) -> Iterator[bytes]: ...

    def check(self) -> None:
        """Raise unless the store can be used."""


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        remove_abandoned_drafts(folder)

    def put(self, key: str, source: Path) -> None:
        path = self._folder / key
        make_folder(path.parent)
        write_atomically(path, file_chunks(source))

    def size(self, key: str) -> int | None:
        path = self._folder / key
        return path.stat().st_size if path.exists() else None

    def read(self, key: str, start: int = 0) -> Iterator[bytes]:
        return file_chunks(self._folder / key, start)

    def check(self) -> None:
        make_folder(self._folder)
        if not os.access(self._folder, os.R_OK | os.W_OK | os.X_OK):
            raise Unavailable(f"{self._folder} cannot be read and written")


class S3Store:
    def __init__(self, endpoint: str, access_key: str, secret_key: str, bucket: str) -> None:
        scheme, _, address = endpoint.rstrip("/").rpartition("://")
        if scheme not in ("http", "https"):
            raise InvalidInput("PQOTA_S3_ENDPOINT must be http://HOST:PORT or https://HOST:PORT")
        # The client's defaults would wait five minutes for a store that is down.
        connections = urllib3.PoolManager(
            maxsize=16, timeout=urllib3.Timeout(connect=5, read=60), retries=urllib3.Retry(2)
        )
        self._bucket = bucket
        try:
            self._client = Minio(
                address, access_key, secret_key, secure=scheme == "https", http_client=connections
            )
            self._ensure_bucket()
        except ValueError as error:
            raise InvalidInput(f"the PQOTA_S3_* settings are not valid: {error}") from None

    def put(self, key: str, source: Path) -> None:
        with _reaching_store():
            try:
                self._client.fput_object(self._bucket, key, str(source))
            except S3Error as error:
                # We sent all of it. MinIO says this too when its own write falls short.
                if error.code != "IncompleteBody":
                    raise
                detail = f"{error.code}: it kept only a part, and may have no space left"
                raise Unavailable(f"the blob store refused a request ({detail})") from error

    def size(self, key: str) -> int | None:
        with _reaching_store():
            try:
                return self._client.stat_object(self._bucket, key).size
            except S3Error as error:
                if error.code != "NoSuchKey":
                    raise
                return None

    def read(self, key: str, start: int = 0) -> Iterator[bytes]:
        with _reaching_store(), self._client.get_object(self._bucket, key, start) as response:
            yield from response.stream(CHUNK_SIZE)

    def check(self) -> None:
        with _reaching_store():
            if not self._client.bucket_exists(self._bucket):
                raise Unavailable(f"the blob store has no bucket {self._bucket!r}")

    def _ensure_bucket(self) -> None:
        with _reaching_store():
            if self._client.bucket_exists(self._bucket):
                return
            try:
                self._client.make_bucket(self._bucket)
            except S3Error:
                if not self._client.bucket_exists(self._bucket):  # another replica may have won
                    raise


@contextmanager
def _reaching_store() -> Iterator[None]:
    try:
        with reaching("the blob store"):
            yield
    except MinioException as error:
        reason = f"{error.code}: {error.message}" if isinstance(error, S3Error) else error
        raise Unavailable(f"the blob store refused a request ({reason})") from error
