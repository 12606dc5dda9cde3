import sys

try:
    from fm_deliver.cli import main
except KeyboardInterrupt:  # It came before `cli.ctrl_c` could load.
    sys.excepthook = lambda *_: None  # Python still dies of the signal.
    raise

main()
