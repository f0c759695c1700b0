"""A typed client for each service. Each service declares its own routes, in `routes.py`."""
