"""`python -m restudy`, which is the same as the `restudy` command."""

from restudy.cli.app import main

if __name__ == "__main__":
    main()
