from spotdrill.cli import main

main(prog_name="spotdrill")
