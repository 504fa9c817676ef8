"""What is done to the evidence before the fit. The evidence itself stays as it was measured."""
