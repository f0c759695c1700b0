"""The vehicles of a program, their ECUs, and what each should run."""
