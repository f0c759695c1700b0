name: partial-bundle
description: Withhold one package of a release that has two.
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
  - attack: {kind: partial-bundle, hardware: steering-ecu}
  - wait: 1 day
  - expect: {outcome: succeeded, running: [brake-2, steering-1]}
    client: [unprotected, signed-package]
  # It cannot make the package arrive, but it installs neither and says why.
  - expect: {outcome: detected, running: [brake-1, steering-1], waiting: steering-2}
    client: uptane
