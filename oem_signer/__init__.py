"""The OEM signer: holds the offline keys, and signs packages, Image Targets and Roots. Private."""
