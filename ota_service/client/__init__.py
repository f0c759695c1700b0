"""Calling another service."""
