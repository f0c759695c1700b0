"""Getting one package onto the Primary: from where it left off, and from the next source."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain

from ota_core.errors import Rejected, RejectionCode, Unavailable, concerning
from ota_core.io.streams import ChunkReader
from ota_core.uptane.targets import Target, require_match
from vehicle_client.ports import Downloads
from vehicle_client.uplink.requests import Server, SpeedFloor, Uplink


class Transfer:
    """Its file is named by hash, so a part is never continued with a changed package's bytes."""

    def __init__(self, target: Target, downloads: Downloads, uplink: Uplink) -> None:
        self._name = target.image.name
        self._file = target.wire
        self._downloads = downloads
        self._path = uplink.routes.target(target.file_name)
        self._sources = deque([uplink.server, *uplink.mirrors])
        self._surplus = b""
        self.source_is_to_blame = False  # all of the file came from it, in this cycle

    @property
    def missing(self) -> int:
        return max(self._file.length - self._downloads.size(self._file.sha256), 0)

    @property
    def has_sources(self) -> bool:
        return bool(self._sources)

    def download(self, note: Callable[[Rejected], None]) -> None:
        """`note` hears of each source that is rejected while another is left to try."""
        self.source_is_to_blame |= self._file.length == 0  # or it would be tried for ever
        while self.missing:
            self.source_is_to_blame = self.missing == self._file.length
            try:
                self._fetch_rest(self._sources[0])
            except (Unavailable, Rejected) as trouble:
                self._sources.popleft()
                if not self._sources:
                    raise
                if isinstance(trouble, Rejected):
                    note(trouble)
            else:
                return

    def authenticate(self) -> None:
        """5.4.2.4: no byte goes on to an ECU until the whole package matches its entry."""
        try:
            with concerning(f"package {self._name}"):
                received = chain(self.chunks(), [self._surplus])
                require_match(received, self._file.length, self._file.hashes)
        except Rejected:
            self._downloads.delete(self._file.sha256)
            self._surplus = b""
            if self.source_is_to_blame:
                self._sources.popleft()
            raise

    def chunks(self) -> Iterator[bytes]:
        return self._downloads.read(self._file.sha256)

    def _fetch_rest(self, source: Server) -> None:
        name, pace = self._file.sha256, SpeedFloor(source.stopwatch)
        repeated = 0
        while self.missing:
            offset = self._downloads.size(name)
            with source.download(self._path, offset, pace) as part:
                reader = ChunkReader(part.chunks)
                if part.start is None:  # the range was ignored
                    self._downloads.delete(name)
                else:
                    # Ranges that all start early would cost the square of the file's length.
                    if (repeated := repeated + offset - part.start) > self._file.length:
                        detail = f"the server keeps repeating {self._name}"
                        raise Rejected(RejectionCode.TOO_LARGE, detail)
                    deque(reader.stream(offset - part.start), maxlen=0)
                wanted = self.missing
                with self._downloads.appending(name) as sink:
                    for chunk in reader.stream(wanted):
                        sink(chunk)
                self._surplus = reader.read(1)
            if part.start is None:
                return  # that was all of its file, whatever its length
            if self.missing == wanted:
                raise Unavailable(f"the server sent an empty range of {self._name}")
