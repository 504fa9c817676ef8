"""A secured fleet's files: certificates, Mosquitto's settings, and a bundle for each client."""

from strandline_coordinator.provisioning.fleet_folder import FleetFolder

__all__ = ["FleetFolder"]
