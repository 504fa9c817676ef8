"""Simulated fleets, log replay and benchmarks, all on the real agent and coordinator."""
