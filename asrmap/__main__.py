from asrmap.cli import main

main()
