from xaikit.cli import program

program()
