"""`python -m vehicle_client`, the same as `pqota-vehicle`."""

from vehicle_client.cli import main

if __name__ == "__main__":
    main()
