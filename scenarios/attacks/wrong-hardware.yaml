name: wrong-hardware
description: Offer the brakes the steering's genuine package.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  steering-1: {hardware: steering-ecu, release: 1, size: 1.1 MiB}
fleet:
  - name: unprotected
    client: unprotected
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
      - {hardware: steering-ecu, runs: steering-1}
  - {name: signed-package, client: signed-package, ecus: *ecus}
  - {name: uptane, client: uptane, ecus: *ecus}
  - {name: stolen-director, ecus: *ecus}
steps:
  - attack: {kind: wrong-hardware, image: steering-1, hardware: brake-ecu}
    vehicles: [unprotected, signed-package, uptane]
  - attack: {kind: wrong-hardware, image: steering-1, hardware: brake-ecu, keys: director}
    vehicles: stolen-director
  - wait: 1 day
  - expect: {outcome: succeeded}
    client: [unprotected, signed-package]
  - expect: {outcome: blocked, running: brake-1, rejected: bad-signature}
    vehicles: uptane
  - expect: {outcome: blocked, running: brake-1, rejected: wrong-hardware}
    vehicles: stolen-director
