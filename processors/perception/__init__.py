"""Packets in, observations out. `pipeline` joins decoding, motion gating, tracking and change detection."""
