name: mid-wave-halt
description: One failure too many halts a campaign at that check-in, and spares the rest of the wave.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 64 KiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 64 KiB, healthy: false}
fleet:
  - name: sedan
    count: 5
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
steps:
  # All five are in the one wave, and one of them may fail. The second failure halts it.
  - campaign: {release: brake-2, waves: 100%, max_failed: 20%, in_turn: true}
  - wait: 1 day
  - expect:
      campaign: {state: paused, wave: 1, failed: 2, pending: 3, untouched: 3}
      running: brake-1
