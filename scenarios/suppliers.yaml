name: suppliers
description: The OEM moves to a hybrid while its brake supplier stays on ECDSA, and follows later.
signing: ecdsa-p256
suppliers:
  acme: {signing: ecdsa-p256}
images:
  gateway-1: {hardware: gateway, release: 1, size: 200 KiB}
  gateway-2: {hardware: gateway, release: 2, size: 200 KiB}
  brake-1: {hardware: brake, release: 1, size: 100 KiB, supplier: acme}
  brake-2: {hardware: brake, release: 2, size: 100 KiB, supplier: acme, requires: {gateway: 2}}
  brake-3: {hardware: brake, release: 3, size: 100 KiB, supplier: acme}
fleet:
  - name: modern
    ecus:
      - &gateway {hardware: gateway, primary: true, runs: gateway-1}
      - {hardware: brake, runs: brake-1}
  - name: legacy
    ecus:
      - *gateway
      - {hardware: brake, runs: brake-1, algorithms: ecdsa-p256}
steps:
  # The Director holds the brake's image back until the gateway has the release that it requires.
  - release: brake-2
  - wait: 1 day
  - expect: {running: brake-1}
  - release: gateway-2
  - wait: 3 days
  - expect: {running: [gateway-2, brake-2]}

  # `all` leaves out the supplier's keys, which are not the OEM's to replace.
  - rotate: {keys: [all, identity], to: ecdsa-p256+ml-dsa-65}
  - wait: 2 days
  - stage: Supplier on ECDSA
  # The supplier's key is not enough by itself, since the Director must sign for an image too.
  - expect: {safe: true, vehicles: modern}
  - expect: {stranded: false, finding: forgeable-from-primary, vehicles: legacy}

  # The legacy brake could not verify a supplier that has PQ keys alone.
  - rotate: {keys: supplier/acme, to: ml-dsa-65, dry_run: true}
  - expect: {would_strand: false, vehicles: modern}
  - expect: {would_strand: true, vehicles: legacy}

  - rotate: {keys: supplier/acme, to: ecdsa-p256+ml-dsa-65}
  - release: brake-3
  - wait: 1 day
  - expect: {running: brake-3}
  - stage: Supplier on a hybrid
  - expect: {stranded: false}
