"""Reading a command line with the real parsers, without running it."""

import shlex
from itertools import takewhile

from typer.main import get_command

from pqota.cli.tree import app
from vehicle_client.cli.usage import parser_for

PQOTA_TREE = get_command(app)
OPERATORS = set("|&;<>")


def commands_in(script):
    """The words of each simple command in a shell script, up to any redirection."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="".join(OPERATORS))
        lexer.whitespace_split = True
        tokens = iter(lexer)
        while words := list(takewhile(lambda token: not set(token) <= OPERATORS, tokens)):
            yield words


def parse(words):
    """Return the names of the command that `words` would run. Raise if it would refuse them."""
    program, *rest = words
    if program == "pqota-vehicle":
        return [program, parser_for({}).parse_args(rest).command.__name__]
    names, command = [program], PQOTA_TREE
    while hasattr(command, "commands"):
        names.append(rest.pop(0))
        command = command.commands[names[-1]]
    command.make_context(names[-1], rest)
    return names
