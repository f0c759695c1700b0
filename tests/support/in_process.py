"""An operator whose signer and repository run in this process, with the commands to match."""

from contextlib import closing, contextmanager

from oem_signer.app import create_app
from ota_core.io.clock import wall_clock
from ota_service.client.service import ServiceClient
from pqota.operator.tasks import Operator
from support.cloud import TOKEN, running_cloud
from support.command import pqota_in_process
from support.serving import serving


@contextmanager
def operated_cloud(folder):
    """A `Cloud` with a program, an `operator`, and `run` for a command."""
    with (
        running_cloud(folder) as cloud,
        serving(create_app(cloud.signer, TOKEN)) as url,
        closing(ServiceClient("signer", url, TOKEN)) as signer,
    ):
        cloud.now = wall_clock()
        cloud.create("ecdsa-p256")  # so that no two packages of one image are alike
        cloud.operator = Operator(signer, cloud.client, None, None)
        settings = {"PQOTA_SIGNER_URL": url, "PQOTA_REPOSITORY_URL": cloud.url}
        settings |= {"PQOTA_SIGNER_TOKEN": TOKEN, "PQOTA_REPOSITORY_TOKEN": TOKEN}
        cloud.run = lambda words, status=0: pqota_in_process(
            *words.split(), cwd=folder, status=status, **settings
        )
        yield cloud
