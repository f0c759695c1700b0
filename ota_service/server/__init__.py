"""Running a service: its settings, its process, and what guards every request."""
