"""The OEM-signed package: a header, the signatures, then the image. See docs/formats.md."""
