"""The parts of the repository, put together."""

from cloud_repo.blobs import BlobStore
from cloud_repo.campaigns.control import Campaigns
from cloud_repo.database import Database
from cloud_repo.director import Director
from cloud_repo.enrolment import Registrar
from cloud_repo.image_repository import ImageRepository
from cloud_repo.inventory import Inventory
from cloud_repo.online_keys import KeyMaker
from cloud_repo.programs import Programs
from cloud_repo.recovery import Recovery
from cloud_repo.simulation import Laboratory
from ota_core.clock import Clock


class CloudRepository:
    def __init__(self, database: Database, blobs: BlobStore, clock: Clock) -> None:
        self.programs = Programs(database, clock)
        self.key_maker = KeyMaker(self.programs)
        self.laboratory = Laboratory(self.programs)
        self.images = ImageRepository(self.programs, blobs)
        self.registrar = Registrar(self.programs)
        self.inventory = Inventory(self.programs)
        self.director = Director(self.programs)
        self.campaigns = Campaigns(self.programs)
        self.recovery = Recovery(self.programs, blobs)
        self.readiness = {"database": database.check, "blob-store": blobs.check}
