"""Installation as one state machine, in the manner of AUTOSAR Adaptive's UCM. Not conformant."""
