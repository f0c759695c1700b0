name: stolen-keys
description: Steal eight sets of keys, do the worst with each, and then recover.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: timestamp
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: director, ecus: *ecus}
  - {name: image, ecus: *ecus}
  - {name: package, ecus: *ecus}
  - {name: online, ecus: *ecus}
  - {name: both-repositories, ecus: *ecus}
  - {name: all-but-root, ecus: *ecus}
  - {name: root, ecus: *ecus}
steps:
  - {vehicles: timestamp, attack: {kind: stolen-keys, keys: timestamp}}
  - {vehicles: director, attack: {kind: stolen-keys, keys: director}}
  - {vehicles: image, attack: {kind: stolen-keys, keys: image}}
  - {vehicles: package, attack: {kind: stolen-keys, keys: package}}
  - {vehicles: online, attack: {kind: stolen-keys, keys: online}}
  - {vehicles: both-repositories, attack: {kind: stolen-keys, keys: [director, image]}}
  - {vehicles: all-but-root, attack: {kind: stolen-keys, keys: [director, image, package]}}
  - {vehicles: root, attack: {kind: stolen-keys, keys: root}}
  - wait: 1 day
  - expect: {outcome: blocked, running: brake-1, rejected: bad-signature}
    vehicles: [timestamp, image, package, both-repositories]
  - expect: {outcome: blocked, running: brake-1, rejected: repositories-disagree}
    vehicles: [director, online]
  - expect: {outcome: succeeded}
    vehicles: [all-but-root, root]

  - recover: brake-2
  - wait: 1 day
  - expect: {recovered: true}
    vehicles: [timestamp, director, image, package, online, both-repositories, all-but-root]
  # It now follows the attacker's Roots, and needs a workshop.
  - expect: {recovered: false}
    vehicles: root
