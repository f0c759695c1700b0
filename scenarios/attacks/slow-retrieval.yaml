name: slow-retrieval
description: Send a genuine Timestamp at a byte a second. This takes 40 real seconds.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
fleet:
  - name: unprotected
    client: unprotected
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: signed-package, client: signed-package, ecus: *ecus}
  - {name: uptane, client: uptane, ecus: *ecus}
steps:
  - attack: slow-retrieval
  - wait: 1 day
  - expect: {outcome: succeeded}
    client: [unprotected, signed-package]
  - expect: {outcome: blocked, rejected: too-slow}
    client: uptane
