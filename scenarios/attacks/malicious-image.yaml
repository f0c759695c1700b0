name: malicious-image
description: Forge metadata and a package for the attacker's own image.
seed: 1
signing: ecdsa-p256+ml-dsa-65
images:
  brake-1: {hardware: brake-ecu, release: 1, label: "1.9", size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, label: "1.10", size: 1.1 MiB}
  implant: {hardware: brake-ecu, release: 3, size: 1.1 MiB}
fleet:
  - name: unprotected
    client: unprotected
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: signed-package, client: signed-package, ecus: *ecus}
  - {name: uptane, client: uptane, ecus: *ecus}
steps:
  - release: brake-2
  - wait: 1 day
  - expect: {running: brake-2, rejected: none}

  # No update is pending, so the attacker has to forge the Director's metadata as well.
  - attack: {kind: malicious-image, image: implant}
  - wait: 1 day
  - expect: {outcome: succeeded, running: implant}
    vehicles: unprotected
  - expect: {outcome: blocked, running: brake-2, rejected: bad-signature}
    vehicles: [signed-package, uptane]
