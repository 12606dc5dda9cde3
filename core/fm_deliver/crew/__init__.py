"""firstmate homes: tasks, inbox and decisions. `entry.py` joins them to the core, as a plugin."""
