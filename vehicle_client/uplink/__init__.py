"""The way to the repositories, and the limits on what comes back."""
