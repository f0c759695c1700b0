name: impersonate
description: Report as an ECU with its broken identity key, before and after identities are rotated.
matrix:
  signing: [ecdsa-p256, ecdsa-p256+ml-dsa-65]
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
fleet:
  - name: gateway-reports
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: brake-reports, ecus: *ecus}
steps:
  - quantum: arrives
  - {attack: {kind: impersonate, hardware: gateway}, vehicles: gateway-reports}
  - {attack: {kind: impersonate, hardware: brake-ecu}, vehicles: brake-reports}
  - wait: 1 day
  - expect: {outcome: succeeded}
    signing: ecdsa-p256
  - expect: {outcome: blocked}
    signing: ecdsa-p256+ml-dsa-65
