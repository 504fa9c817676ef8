from strandline.cli import main

main(prog_name="strandline")
