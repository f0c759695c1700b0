name: misfortunes
description: One update meets a full disk, a dropped link, a drive, a power cut and a flipped bit.
images:
  brake-1: {hardware: brake-ecu, release: 1, size: 1.1 MiB}
  brake-2: {hardware: brake-ecu, release: 2, size: 2.7 MiB}
fleet:
  - name: sedan
    ecus:
      - {hardware: gateway, primary: true}
      - {hardware: brake-ecu, runs: brake-1, verification: partial}
steps:
  - release: brake-2
  - fault: disk-full
  - wait: 1 day
  - expect: {waiting: more bytes of storage, downloaded_under: 200 KiB}

  - fault: clear
  - fault: {kind: link-drop, at: 40%}
  - wait: 1 day
  - fault: moving
  - wait: 1 day
  # Only the other 60% is fetched.
  - expect: {downloaded_under: 1.7 MiB, waiting: the vehicle is moving, running: brake-1}

  - fault: clear
  - fault: {kind: power-cut, write: 12}
  - wait: 1 day
  - expect: {running: brake-1}
  - wait: 1 day
  - expect: {running: brake-2, reported: brake-2, rejected: none}

  - fault: {kind: bit-flip, hardware: brake-ecu}
  - expect: {running: brake-1}
  - wait: 1 day
  - expect: {rejected: hash-mismatch, running: brake-2}
