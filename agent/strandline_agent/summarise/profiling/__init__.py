"""The steps of policy `profile`. docs/policies.md explains them."""
