name: fast-forward
description: Lock a vehicle out with the highest Timestamp version, and then recover.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: no-key
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: timestamp-key, ecus: *ecus}
steps:
  - {attack: fast-forward, vehicles: no-key}
  - {attack: {kind: fast-forward, keys: director/timestamp}, vehicles: timestamp-key}
  - wait: 1 day
  - expect: {outcome: blocked, rejected: bad-signature}
    vehicles: no-key
  - expect: {outcome: succeeded}
    vehicles: timestamp-key

  # The harm outlasts the attacker.
  - attack: stop
  - wait: 1 day
  - expect: {rejected: metadata-rollback}
    vehicles: timestamp-key

  - recover: brake-2
  - wait: 1 day
  - expect: {recovered: true}
