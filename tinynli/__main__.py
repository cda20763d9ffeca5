from tinynli.cli import main

main()
