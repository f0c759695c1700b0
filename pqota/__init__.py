"""The `pqota` command. Its flags and output files are public; these modules are private."""
