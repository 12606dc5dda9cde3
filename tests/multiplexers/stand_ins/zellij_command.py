"""A stand-in for the `zellij` command: it hands its arguments to a session's server."""

import marshal
import os
import sys
from _socket import AF_UNIX, socket

words = sys.argv[1:]
if words == ["--version"]:
    print("zellij 0.45.1")
    sys.exit()
name = words.pop(0).removeprefix("--session=")
link = socket(AF_UNIX)
path = f"{os.environ['ZELLIJ_SOCKET_DIR']}/contract_version_1/{name}"
if len(os.fsencode(path)) > int(os.environ.get("STAND_IN_LONGEST_SOCKET", 107)):
    print("error: session name must be less than 0 characters", file=sys.stderr)
    sys.exit(2)
try:
    link.connect(path)
except OSError as error:
    if isinstance(error, ConnectionRefusedError):
        os.unlink(path)
    sys.exit("There is no active session!")
# An empty message, which zellij never sends, tells the server that arguments follow.
link.sendall(bytes(4) + marshal.dumps(words))
code, printed, complaint = marshal.loads(b"".join(iter(lambda: link.recv(1 << 16), b"")))
sys.stdout.buffer.write(printed.encode())
sys.stderr.buffer.write(complaint.encode())
sys.exit(code)
