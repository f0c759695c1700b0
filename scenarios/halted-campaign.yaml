name: halted-campaign
description: A campaign halts a bad build at its first wave, and the fixed one reaches everybody.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 64 KiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 64 KiB, healthy: false}
  brake-3: {hardware: brake-ecu, release: 3, size: 64 KiB}
fleet:
  - name: sedan
    count: 5
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
steps:
  - campaign: {release: brake-2, waves: [20%, 100%]}
  - wait: 2 days
  - expect:
      campaign: {state: paused, wave: 1, failed: 1, queued: 4, untouched: 4}
      running: brake-1

  - steer: cancel
  - campaign: {release: brake-3, waves: [20%, 100%]}
  - wait: 1 day
  - expect: {campaign: {state: running, wave: 2, updated: 1, untouched: 4}}
  - wait: 1 day
  - expect:
      campaign: {state: complete, updated: 5}
      running: brake-3
      reported: brake-3
