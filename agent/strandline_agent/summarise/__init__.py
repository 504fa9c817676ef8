"""From journalled readings to the bodies of summaries."""
