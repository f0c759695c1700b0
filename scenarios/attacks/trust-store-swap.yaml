name: trust-store-swap
description: Plant foreign Roots in a vehicle's storage, or genuine older ones.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: foreign-signed-package
    client: signed-package
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: foreign-uptane, ecus: *ecus}
  - {name: older-signed-package, client: signed-package, ecus: *ecus}
  - {name: older-uptane, ecus: *ecus}
steps:
  - rotate: all
  - release: brake-2
  - wait: 1 day
  - attack: trust-store-swap
    vehicles: [foreign-signed-package, foreign-uptane]
  - attack: {kind: trust-store-swap, keys: [director, image, package], retired: true}
    vehicles: [older-signed-package, older-uptane]
  - wait: 1 day
  - expect: {outcome: succeeded}
    client: signed-package
  - expect: {outcome: blocked, running: brake-2, rejected: untrusted-root}
    client: uptane

  # Left alone, the Primary fetches the Roots that it had accepted, and then the Secondary does.
  - attack: stop
  - wait: 2 days
  - wait: 1 day
  - expect: {rejected: none}
    client: uptane
