from spurless.cli import main

main()
