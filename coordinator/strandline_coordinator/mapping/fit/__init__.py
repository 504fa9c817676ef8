"""From points of evidence to the field's tiles. docs/field.md has the method."""
