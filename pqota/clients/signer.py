"""Calling the signer."""

from oem_signer.routes import SignerApi, SignerSimulationApi


class SignerClient(SignerApi, SignerSimulationApi):
    """Only a simulation's stack has the routes of the second."""
