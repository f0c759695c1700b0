name: compromised-primary
description: Own the Primary, and push an image to full and partial Secondaries.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
fleet:
  - name: no-keys
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: director, ecus: *ecus}
  - {name: partial, ecus: *ecus}
  - name: full
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: full}
steps:
  - {vehicles: no-keys, attack: compromised-primary}
  - {vehicles: director, attack: {kind: compromised-primary, keys: director}}
  - {vehicles: partial, attack: {kind: compromised-primary, keys: [director, package]}}
  - {vehicles: full, attack: {kind: compromised-primary, keys: [director, package]}}
  - wait: 1 day
  - expect: {outcome: blocked, running: brake-1, rejected: bad-signature}
    vehicles: [no-keys, director]
  # A partial verifier never asks the Image repository.
  - expect: {outcome: succeeded}
    vehicles: partial
  - expect: {outcome: blocked, running: brake-1, rejected: repositories-disagree}
    vehicles: full
