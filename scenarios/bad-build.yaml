name: bad-build
description: A validly signed image fails its health check, and its whole release falls back.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  steering-1: {hardware: steering-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
  steering-2: {hardware: steering-ecu, release: 2, size: 1.1 MiB, healthy: false}
  steering-3: {hardware: steering-ecu, release: 3, size: 1.1 MiB}
fleet:
  - name: sedan
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
      - {hardware: steering-ecu, runs: steering-1}
steps:
  - release: [brake-2, steering-2]
  - wait: 1 day
  - expect:
      fell_back: [brake-2, steering-2]
      running: [brake-1, steering-1]
      reported: [brake-1, steering-1]

  - wait: 3 days
  - expect: {waiting: will not be tried again, downloaded_under: 200 KiB}

  - release: [brake-2, steering-3]
  - wait: 1 day
  - expect: {running: [brake-2, steering-3], reported: [brake-2, steering-3], waiting: none}
