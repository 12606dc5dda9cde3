"""The command line: one module for each command, which parses, calls the library and prints."""


def main() -> None:
    from fm_deliver.cli.root import root, run

    run(root)
