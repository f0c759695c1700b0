"""Runs one scenario against a stack, and judges it from ground truth."""
