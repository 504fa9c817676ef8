"""What instruments and programs say, made into events. Logs and live sources share these."""
