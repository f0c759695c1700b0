"""Packages, Image Targets, and its delegations."""
