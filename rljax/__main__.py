from rljax.cli import program

program()
