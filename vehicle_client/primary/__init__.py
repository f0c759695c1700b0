"""The Primary: one update cycle, its manifest, and the installation that follows."""
