"""Both repositories, played by someone who holds every key and will sign anything."""
