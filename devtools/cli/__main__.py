from devtools.cli import main

main(prog_name="warlock")
