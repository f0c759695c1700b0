name: pick-image
description: Direct a vehicle to a genuine image that is meant for prototypes.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-test: {hardware: brake-ecu, release: 9, size: 1.1 MiB}
fleet:
  - name: prototype
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: signed-package, client: signed-package, ecus: *ecus}
  - {name: uptane, ecus: *ecus}
steps:
  - {release: brake-test, vehicles: prototype}
  - {attack: {kind: pick-image, image: brake-test}, vehicles: [signed-package, uptane]}
  - wait: 1 day
  - expect: {outcome: succeeded, running: brake-test, vehicles: signed-package}
  - expect: {outcome: blocked, rejected: bad-signature, running: brake-1, vehicles: uptane}
