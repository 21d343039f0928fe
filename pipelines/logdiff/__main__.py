from logdiff.cli import program

program()
