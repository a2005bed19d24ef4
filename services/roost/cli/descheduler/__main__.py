from roost.cli.descheduler import main

main()
