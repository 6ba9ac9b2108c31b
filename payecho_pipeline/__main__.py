"""`python -m payecho_pipeline` is the `payecho` command."""

from payecho_pipeline.cli import main

main()
