name: migration
description: Take a mixed fleet from classical to hybrid to PQ-only, and see who is left behind.
signing: ecdsa-p256
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
  gateway-pq: {hardware: gateway, release: 2, size: 2.7 MiB, adds_algorithms: ml-dsa-65}
fleet:
  - name: modern
    count: 3
    poll: 1 week
    ecus: &modern
      - {hardware: gateway, primary: true}
      - &brake {hardware: brake-ecu, runs: brake-1, verification: partial}
  - name: upgradable # learns ML-DSA from an update
    count: 2
    poll: 1 week
    ecus:
      - &classical-gateway {hardware: gateway, primary: true, algorithms: ecdsa-p256}
      - *brake
  - name: old-brakes # gets a new ECU in the workshop
    poll: 1 week
    ecus:
      - {hardware: gateway, primary: true}
      - &classical-brake {hardware: brake-ecu, runs: brake-1, algorithms: ecdsa-p256}
  - name: legacy
    poll: 1 week
    ecus: [*classical-gateway, *classical-brake]
  - name: small-buffer # has no room for a Root with PQ keys in it
    poll: 1 week
    ecus:
      - {hardware: gateway, primary: true, metadata_limit: 8 KiB}
      - *brake
  - {name: parked, poll: 1 week, ecus: *modern}
steps:
  - park: parked
  - stage: Classical
  - expect: {forgeable: true, stranded: false}

  - rotate: {keys: [all, identity], to: ecdsa-p256+ml-dsa-65, dry_run: true}
  - expect: {would_strand: true, vehicles: small-buffer}
  - expect: {would_strand: false, vehicles: [modern, upgradable, old-brakes, legacy, parked]}
  - rotate: {keys: [all, identity], to: ecdsa-p256+ml-dsa-65, strand: true}
  - wait: 2 weeks
  - stage: Hybrid
  - expect: {safe: true, vehicles: modern}
  # The old brake is out of the network's reach, but not of an attacker that holds the gateway.
  - expect: {forgeable: false, stranded: false, finding: forgeable-from-primary}
    vehicles: old-brakes
  # A classical-only Primary checks the classical half alone. The parked car has the old Roots.
  - expect: {forgeable: true, stranded: false, vehicles: [upgradable, legacy, parked]}
  - expect: {forgeable: true, stranded: true, vehicles: small-buffer}

  - {release: gateway-pq, vehicles: upgradable}
  - wait: 2 weeks
  - stage: Upgraded
  - expect: {forgeable: false, stranded: false, vehicles: upgradable}

  - rotate: {keys: [all, identity], to: ml-dsa-65, strand: true}
  - expect: {would_strand: true, vehicles: [old-brakes, legacy, small-buffer]}
  - expect: {would_strand: false, vehicles: [modern, upgradable, parked]}
  - wait: 2 weeks
  - stage: PQ-only
  - expect: {safe: true, vehicles: [modern, upgradable]}
  - expect: {forgeable: false, stranded: true, vehicles: old-brakes}
  - expect: {forgeable: true, stranded: true, vehicles: [legacy, small-buffer]}
  - expect: {forgeable: true, stranded: false, vehicles: parked}

  - {swap: {hardware: brake-ecu, runs: brake-1}, vehicles: old-brakes}
  - quantum: arrives
  - revoke: classical
  - release: brake-2
  - wait: 2 weeks
  - stage: Quantum day
  - expect: {safe: true, running: brake-2}
    vehicles: [modern, upgradable, old-brakes]
  # The Director no longer believes the parked car's classical identity.
  - expect: {forgeable: true, stranded: true, vehicles: [legacy, small-buffer, parked]}
