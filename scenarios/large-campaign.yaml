name: large-campaign
description: A release goes to a whole fleet in four waves. Try it with --vehicles 10000.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 1.1 MiB}
fleet:
  - name: sedan
    count: 20
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1}
      - {hardware: door-ecu, verification: partial}
steps:
  - campaign: {release: brake-2, waves: [1%, 10%, 50%, 100%]}
  - wait: 4 days
  - expect:
      campaign: {state: complete}
      running: brake-2
      reported: brake-2
