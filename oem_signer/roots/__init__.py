"""New Roots: rotations, their holders, and whom they would strand."""
