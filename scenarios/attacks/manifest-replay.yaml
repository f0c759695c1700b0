name: manifest-replay
description: Tell the Director, in an old manifest, that an update never happened.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: strict
    ecus: &ecus
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
  - {name: lax, director: lax, ecus: *ecus}
steps:
  - release: brake-2
  - wait: 1 day
  - attack: manifest-replay
  - wait: 1 day
  - expect: {outcome: blocked, running: brake-2, reported: brake-2}
    vehicles: strict
  - expect: {outcome: succeeded, running: brake-2, reported: brake-1}
    vehicles: lax
