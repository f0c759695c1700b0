name: endless-data
description: Pad a genuine Timestamp, and then a genuine package, with 64 MiB.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: unprotected
    client: unprotected
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: signed-package, client: signed-package, ecus: *ecus}
  - {name: uptane, client: uptane, ecus: *ecus}
steps:
  - attack: endless-data
  - wait: 1 day
  - expect: {outcome: succeeded}
    client: [unprotected, signed-package]
  - expect: {outcome: blocked, rejected: too-large, downloaded_under: 1 MiB}
    client: uptane

  - release: brake-2
  - attack: endless-data
  - wait: 1 day
  - expect: {outcome: succeeded}
    client: [unprotected, signed-package]
  - expect: {outcome: blocked, rejected: too-large, downloaded_under: 2 MiB}
    client: uptane
