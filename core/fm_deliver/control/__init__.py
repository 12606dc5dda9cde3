"""Conversations with an agent, and its life from launch to exit."""
