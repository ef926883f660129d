from pacbound.cli import main

main()
