name: parked
description: A car and a lone Secondary miss nine months and two Root rotations, then catch up.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
  gateway-2: {hardware: gateway, release: 2, size: 1.1 MiB}
fleet:
  - name: parked
    poll: 1 month
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1}
  - {name: driven, poll: 1 month, ecus: *ecus}
steps:
  - fault: {kind: silence, hardware: brake-ecu}
    vehicles: driven
  - release: brake-2
  - release: gateway-2
  - {wait: 3 months, vehicles: driven}
  - rotate: root
  - {wait: 3 months, vehicles: driven}
  - rotate: root
  - {wait: 3 months, vehicles: driven}
  # The silent Secondary has not held up the gateway.
  - expect: {running: [gateway-2, brake-1], rejected: none}
    vehicles: driven

  - fault: clear
  - wait: 1 month
  - expect: {running: [gateway-2, brake-2], reported: [gateway-2, brake-2], rejected: none}
