name: freeze
description: Hide a release by replaying the last Timestamp. Uptane can only notice.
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
  - attack: freeze
  - release: brake-2
  - wait: 1 day
  # Until the Timestamp expires, nothing tells a frozen vehicle from one that is up to date.
  - expect: {running: brake-1, rejected: none}
  - wait: 3 days
  - expect: {outcome: succeeded, running: brake-1}
    client: [unprotected, signed-package]
  - expect: {outcome: detected, running: brake-1, rejected: expired}
    client: uptane
