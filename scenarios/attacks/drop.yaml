name: drop
description: Cut vehicles off. Only the Director can notice.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: strict
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: lax, director: lax, ecus: *ecus}
steps:
  - release: brake-2
  - attack: drop
  - wait: 4 days
  - expect: {outcome: detected, running: brake-1}
    vehicles: strict
  - expect: {outcome: succeeded, running: brake-1}
    vehicles: lax
