"""What only a simulation may do. A stack for real vehicles loads none of it."""
