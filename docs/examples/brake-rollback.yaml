# Put your own firmware beside this file, as brake.bin.
name: brake-rollback
seed: 1
signing: falcon-512
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, label: "1.10", file: brake.bin}
fleet:
  - name: sedan
    count: 3
    client: uptane
    link: lte
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
steps:
  - release: brake-2
  - wait: 1 day
  - expect: {running: brake-2}
  - attack: {kind: rollback, image: brake-1}
  - wait: 1 day
  - expect: {running: brake-2, rejected: metadata-rollback}
