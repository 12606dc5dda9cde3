#!/bin/sh
# Usage: shell_writer.sh INBOX TEXT...   Adds records by firstmate's format, sharing no code with ours.
set -eu
inbox=$1
shift
for text; do
    owner=$(mktemp -d "$inbox/.seq.lock.owner.XXXXXX")
    echo $$ >"$owner/pid"
    until ln -sn "$owner" "$inbox/.seq.lock" 2>/dev/null; do :; done
    highest=$({ ls "$inbox"; ls "$inbox/handled"; } | sed -n 's/^0*\([0-9]*\)\.msg$/\1/p' | sort -n | tail -1)
    printf 'schema=fm-task-inbox.v1\nat=2026-08-24T10:00:00Z\n--\n%s\n' "$text" >"$inbox/.shell"
    mv "$inbox/.shell" "$inbox/$(printf %03d $((${highest:-0} + 1))).msg"
    rm "$inbox/.seq.lock"
    rm -r "$owner"
done
