"""`python -m pqota`."""

from pqota.cli import main

if __name__ == "__main__":
    main()
