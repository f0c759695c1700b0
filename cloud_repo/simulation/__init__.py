"""What only a simulation may do. A stack for real vehicles plugs none of it in."""
