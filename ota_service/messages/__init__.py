"""What both ends of a call agree on: routes, bodies, errors and limits."""
