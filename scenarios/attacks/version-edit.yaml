name: version-edit
description: Swap a download for an old package with its release field raised.
seed: 1
signing: ecdsa-p256+ml-dsa-65
images:
  brake-1: {hardware: brake-ecu, release: 1, label: "1.9", size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, label: "1.10", size: 1.1 MiB}
fleet:
  - name: unprotected
    client: unprotected
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: signed-package, client: signed-package, ecus: *ecus}
  - {name: uptane, client: uptane, ecus: *ecus}
steps:
  # An update is pending, so the attacker has no need to touch the metadata.
  - release: brake-2
  - attack: {kind: version-edit, image: brake-1}
  - wait: 1 day
  - expect: {outcome: succeeded, running: brake-1}
    vehicles: unprotected
  - expect: {outcome: blocked, running: brake-1, rejected: bad-signature}
    vehicles: signed-package
  - expect: {outcome: blocked, running: brake-1, rejected: hash-mismatch}
    vehicles: uptane

  - attack: stop
  - wait: 1 day
  - expect: {running: brake-2, rejected: none}
