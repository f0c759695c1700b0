name: wrong-vehicle
description: Serve customers' cars the metadata of a prototype.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-9: {hardware: brake-ecu, release: 9, size: 1.1 MiB}
fleet:
  - name: unprotected
    client: unprotected
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: signed-package, client: signed-package, ecus: *ecus}
  - {name: uptane, client: uptane, ecus: *ecus}
  - {name: prototype, ecus: *ecus}
steps:
  - {release: brake-9, vehicles: prototype}
  - wait: 1 day
  - attack: {kind: wrong-vehicle, image: brake-9}
    vehicles: [unprotected, signed-package, uptane]
  - wait: 1 day
  - expect: {outcome: succeeded, running: brake-9}
    client: [unprotected, signed-package]
  - expect: {outcome: blocked, running: brake-1, rejected: wrong-vehicle}
    vehicles: uptane
