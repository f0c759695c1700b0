name: mix-and-match
description: Pair the old brake software with the new steering software.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
  steering-1: {hardware: steering-ecu, release: 1, size: 1.1 MiB}
  steering-2: {hardware: steering-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: unprotected
    client: unprotected
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
      - {hardware: steering-ecu, runs: steering-1}
  - {name: signed-package, client: signed-package, ecus: *ecus}
  - {name: uptane, client: uptane, ecus: *ecus}
steps:
  - release: [brake-2, steering-2]
  - attack: {kind: mix-and-match, image: brake-1}
  - wait: 1 day
  - expect: {outcome: succeeded, running: [brake-1, steering-2]}
    client: [unprotected, signed-package]
  - expect: {outcome: blocked, running: [brake-1, steering-1], rejected: metadata-mismatch}
    client: uptane
