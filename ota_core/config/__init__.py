"""What people write: units, forms, and the rules for names and numbers."""
