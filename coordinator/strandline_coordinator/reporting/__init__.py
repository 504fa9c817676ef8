"""What an operator is told about the fleet."""
