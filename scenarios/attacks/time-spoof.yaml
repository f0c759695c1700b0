name: time-spoof
description: Set a vehicle's clock 150 years ahead, without the time key and with it.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: no-key
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: time-key, ecus: *ecus}
steps:
  - {attack: time-spoof, vehicles: no-key}
  - {attack: {kind: time-spoof, keys: time}, vehicles: time-key}
  - wait: 1 day
  - expect: {outcome: blocked, rejected: untrusted-time}
    vehicles: no-key
  - expect: {outcome: succeeded}
    vehicles: time-key

  # Attested time may fall once a Root has replaced its key.
  - recover: brake-2
  - wait: 1 day
  - expect: {recovered: true}
