#!/bin/sh
# What people do today: paste, sleep, press Enter. Usage: blind.sh SOCKET PANE TEXT
set -e
printf %s "$3" | tmux -S "$1" load-buffer -b blind - \; paste-buffer -d -p -b blind -t "$2"
sleep 0.3
tmux -S "$1" send-keys -t "$2" Enter
