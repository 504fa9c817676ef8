"""The map as a file: the base's field, or a node's boundary. `classify` needs nothing else."""

from dataclasses import dataclass
from pathlib import Path

import msgpack
from numpy.typing import ArrayLike

from strandline.arrays import Bools, Floats, Ints
from strandline.errors import StrandlineError, WireError
from strandline.mission import Mission
from strandline.mission.geography import Frame
from strandline.model.boundary import Boundary
from strandline.model.boundary_atlas import Atlas, decode_boundary
from strandline.model.field import Field
from strandline.storage.state_folder import write_atomically

FILE_NAME = "boundary.msgpack"
FORMAT = 2


@dataclass(frozen=True)
class SavedMap:
    folder: Path
    frame: Frame
    fingerprint: int
    class_names: tuple[str, str]  # below, above
    encoded: bytes | None  # None until there is a map
    boundary: Boundary | Atlas  # a node's, or the base's map of format 1; else empty
    field: Field | None  # the base's
    stamp: tuple[int, int]

    @property
    def map(self) -> Field | Boundary | Atlas:
        return self.field or self.boundary

    def classify(self, world: ArrayLike) -> tuple[Ints, Floats, Bools]:
        """For each position: the best guess, the probability of +1, and whether it is surveyed."""
        cells, boundary = self.frame.to_cells(world), self.boundary
        if self.field:
            places = self.field.at(cells)
            return places.labels(), places.probability(), places.surveyed
        return boundary.labels(cells), boundary.probability(cells), boundary.surveyed(cells)

    def refreshed(self) -> "SavedMap":
        """The newest map in the folder, which is this one if the file has not been replaced."""
        return self if _stamp(self.folder / FILE_NAME) == self.stamp else load_map(self.folder)


def save_map(
    folder: Path, mission: Mission, encoded: bytes | None, *, durable: bool = True
) -> None:
    """Save a node's boundary."""
    _save(folder, mission, {"boundary": encoded}, durable)


def save_field(
    folder: Path, mission: Mission, encoded: bytes | None, *, durable: bool = True
) -> None:
    _save(folder, mission, {"field": encoded}, durable)


def _save(folder: Path, mission: Mission, entry: dict[str, bytes | None], durable: bool) -> None:
    content = {
        "format": FORMAT,
        "frame": [mission.planar, *mission.origin, mission.resolution],
        "fingerprint": mission.fingerprint,
        "classes": [mission.below, mission.above],
        **entry,
    }
    write_atomically(folder / FILE_NAME, msgpack.packb(content), durable=durable)


def load_map(folder: Path) -> SavedMap:
    path = folder / FILE_NAME
    if not path.is_file():
        raise StrandlineError(f"{folder} holds no map: give an --out folder or a --state folder")
    stamp = _stamp(path)
    try:
        content = msgpack.unpackb(path.read_bytes())
        if content["format"] not in range(1, FORMAT + 1):
            raise StrandlineError(
                f"{path} has format {content['format']}, but this release reads up to {FORMAT}"
            )
        planar, x, y, resolution = content["frame"]
        below, above = content["classes"]
        boundary: Boundary | Atlas = Boundary.empty()
        field = None
        if "field" in content:
            encoded = content["field"]
            field = Field.empty() if encoded is None else Field.decode(encoded)
        elif (encoded := content["boundary"]) is not None:
            boundary = decode_boundary(encoded)
        frame = Frame(planar, (x, y), resolution)
        return SavedMap(
            folder, frame, content["fingerprint"], (below, above), encoded, boundary, field, stamp
        )
    except (ValueError, TypeError, KeyError, WireError) as error:
        raise StrandlineError(
            f"{path} is damaged; start the agent or coordinator and it is written again"
        ) from error


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
