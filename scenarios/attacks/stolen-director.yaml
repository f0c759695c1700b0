name: stolen-director
description: What the Director's keys can do with genuine images alone.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
  brake-9: {hardware: brake-ecu, release: 9, size: 1.1 MiB}
  brake-10: {hardware: brake-ecu, release: 10, size: 1.1 MiB}
fleet:
  - name: unreleased
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: rolled-back, ecus: *ecus}
  - {name: frozen, ecus: *ecus}
  - {name: prototype, ecus: *ecus}
steps:
  - release: brake-2
  - wait: 1 day
  - {vehicles: frozen, attack: {kind: freeze, keys: director}}
  - {vehicles: [prototype, frozen], release: brake-9}
  - {vehicles: unreleased, attack: {kind: stolen-keys, keys: director}}
  - {vehicles: rolled-back, attack: {kind: rollback, image: brake-1, keys: director}}
  - wait: 1 week
  # The Director decides who gets what, so Uptane cannot stop these two.
  - expect: {outcome: succeeded, running: brake-9}
    vehicles: unreleased
  - expect: {outcome: succeeded, running: brake-2, rejected: none}
    vehicles: frozen
  - expect: {outcome: blocked, running: brake-2, rejected: release-rollback}
    vehicles: rolled-back

  - recover: brake-10
  - wait: 1 day
  - expect: {recovered: true}
    vehicles: [unreleased, rolled-back, frozen]
