"""The trials. Importing a module here declares its trials, and its docstring names their topic."""
