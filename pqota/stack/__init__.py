"""The services: started for one run, kept up on a data folder, or already running."""
