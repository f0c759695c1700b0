# yaml-language-server: $schema=../scenario.schema.json
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 200 KiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 200 KiB}
fleet:
  - {name: sedan, file: fleet.csv}
steps:
  - {release: brake-2, vehicles: pilot}
  - wait: 1 day
  - expect: {running: brake-2, vehicles: pilot}
  - expect: {running: brake-1, vehicles: sedan}
