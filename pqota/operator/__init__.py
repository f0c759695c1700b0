"""What an operator does to a stack that stays up: programs, vehicles and releases."""
