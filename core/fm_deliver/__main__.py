from fm_deliver.cli import main

main()
