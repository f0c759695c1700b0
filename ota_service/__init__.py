"""Plumbing that every pqota server shares. Private."""
