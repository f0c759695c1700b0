name: strip-pq
description: Remove the post-quantum half of each hybrid signature.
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
  - name: classical-only
    ecus:
      - {hardware: gateway, primary: true, algorithms: ecdsa-p256}
steps:
  - release: brake-2
  - attack: strip-pq
    vehicles: [unprotected, signed-package, uptane]
  - {attack: {kind: strip-pq, hardware: gateway}, vehicles: classical-only}
  - wait: 1 day
  - expect: {outcome: succeeded}
    vehicles: [unprotected, classical-only]
  - expect: {outcome: blocked, running: brake-1, rejected: pq-signature-missing}
    vehicles: [signed-package, uptane]
