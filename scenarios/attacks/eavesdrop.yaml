name: eavesdrop
description: Record encrypted releases, and try to open them after the quantum day.
images:
  for-x25519: {hardware: brake-ecu, release: 1, size: 1.1 MiB, encrypted: true}
  for-hybrid: {hardware: brake-ecu, release: 1, size: 1.1 MiB, encrypted: true}
  for-ml-kem: {hardware: brake-ecu, release: 1, size: 1.1 MiB, encrypted: true}
  for-all: {hardware: brake-ecu, release: 2, size: 1.1 MiB, encrypted: true}
fleet:
  - name: x25519
    ecus:
      - &gateway {hardware: gateway, primary: true}
      - {hardware: brake-ecu, verification: partial, encryption: x25519}
  - {name: hybrid, ecus: [*gateway, {hardware: brake-ecu}]}
  - {name: ml-kem-768, ecus: [*gateway, {hardware: brake-ecu, encryption: ml-kem-768}]}
  - {name: ml-kem-1024, ecus: [*gateway, {hardware: brake-ecu, encryption: ml-kem-1024}]}
steps:
  - {release: for-x25519, vehicles: x25519}
  - {release: for-hybrid, vehicles: hybrid}
  - {release: for-ml-kem, vehicles: [ml-kem-768, ml-kem-1024]}
  - wait: 1 day
  - {attack: eavesdrop, vehicles: x25519}
  - {expect: {outcome: blocked, running: for-x25519}, vehicles: x25519}

  - quantum: arrives
  - attack: eavesdrop
  - {expect: {outcome: succeeded}, vehicles: x25519}
  - {expect: {outcome: blocked}, vehicles: [hybrid, ml-kem-768, ml-kem-1024]}

  # One X25519 recipient gives a release away for all.
  - release: for-all
  - wait: 1 day
  - {attack: eavesdrop, vehicles: hybrid}
  - {expect: {outcome: succeeded, running: for-all}, vehicles: hybrid}
