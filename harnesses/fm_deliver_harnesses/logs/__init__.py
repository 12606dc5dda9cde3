"""A reader of its own log for each agent. A harness file names one in its `[log]` table."""
