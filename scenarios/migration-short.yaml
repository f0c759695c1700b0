name: migration-short
description: Three cars go from classical to hybrid to PQ-only. Two are left behind.
signing: ecdsa-p256
fleet:
  - name: modern
    ecus: &modern [{hardware: gateway, primary: true}]
  - name: legacy
    ecus: [{hardware: gateway, primary: true, algorithms: ecdsa-p256}]
  - {name: parked, ecus: *modern}
steps:
  - park: parked
  - stage: Classical
  - expect: {forgeable: true, stranded: false, finding: impersonable}

  - rotate: {keys: [all, identity], to: ecdsa-p256+ml-dsa-65}
  - wait: 1 day
  - stage: Hybrid
  - expect: {safe: true, vehicles: modern}
  - expect: {forgeable: true, stranded: false, vehicles: [legacy, parked]}

  - rotate: {keys: [all, identity], to: ml-dsa-65, strand: true}
  - wait: 1 day
  - quantum: arrives
  - stage: PQ-only
  - expect: {safe: true, vehicles: modern}
  - expect: {forgeable: true, stranded: true, vehicles: legacy}
  - expect: {forgeable: true, stranded: false, vehicles: parked}
