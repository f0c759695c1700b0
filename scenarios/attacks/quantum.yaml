name: quantum
description: Hold every classical private key, against a classical, a hybrid and a PQ fleet.
matrix:
  signing: [ecdsa-p256, ecdsa-p256+ml-dsa-65, ml-dsa-65]
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: sedan
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
steps:
  - quantum: arrives
  - attack: quantum
  - wait: 1 day
  - expect: {outcome: succeeded}
    signing: ecdsa-p256
  - expect: {outcome: blocked, running: brake-1, rejected: pq-signature-missing}
    signing: ecdsa-p256+ml-dsa-65
  - expect: {outcome: blocked, running: brake-1, rejected: bad-signature}
    signing: ml-dsa-65

  - recover: {image: brake-2, to: ml-dsa-65}
  - wait: 1 day
  - expect: {recovered: false}
    signing: ecdsa-p256
  - expect: {recovered: true}
    signing: [ecdsa-p256+ml-dsa-65, ml-dsa-65]
