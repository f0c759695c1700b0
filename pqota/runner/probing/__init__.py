"""Trying attacks and releases on throwaway copies of vehicles, so that a run goes on unchanged."""
