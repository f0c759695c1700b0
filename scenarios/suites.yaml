name: suites
description: Update three ECUs (1.1, 2.7 and 5.9 MiB) under five signature suites.
seed: 1
matrix:
  signing: [rsa-3072, ecdsa-p256, falcon-512, dilithium2, ecdsa-p256+ml-dsa-65]
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
  gateway-2: {hardware: gateway, release: 2, size: 2.7 MiB}
  cockpit-2: {hardware: cockpit, release: 2, size: 5.9 MiB}
fleet:
  - name: sedan
    count: 3
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
      - {hardware: cockpit, verification: full}
steps:
  - release: [brake-2, gateway-2, cockpit-2]
  - wait: 1 day
  - expect: {running: [brake-2, gateway-2, cockpit-2], rejected: none}

  # An idle poll and a rotation, for the report's cost figures.
  - wait: 1 day
  - rotate: all
  - wait: 1 day
  - expect: {rejected: none}
