"""Messages name Python parameters or command-line options, and suggested options can be pasted."""

import copy
import pickle
import subprocess

import pytest

from sdt.errors import InputError, format_parameter, get_command_text, quote_argument


def test_an_error_has_both_syntaxes_after_pickling_and_nesting():
    inner = InputError(t"specify {format_parameter('yes_column')} or {format_parameter('yes', ['f', 'a b'])}")
    error = InputError(t"row {1234:,}, {'{x}'!r}: {inner}, with {format_parameter('by_file', True)}")
    for each in (error, pickle.loads(pickle.dumps(error)), copy.deepcopy(error)):
        assert str(each) == "row 1,234, '{x}': specify yes_column= or yes=['f', 'a b'], with by_file=True"
        assert get_command_text(each) == (
            """row 1,234, '{x}': specify --yes-column or --yes "f,a b", with --by-file"""
        )
    assert get_command_text(InputError("signal= is user text")) == "signal= is user text"


@pytest.mark.parametrize("argument", ["f", "-1", "key!=a b", 'k="a,b"', "it's", "a&b|c", "", "C:\\a b"])
def test_a_quoted_argument_is_portable(argument):
    quoted = quote_argument(argument)
    assert subprocess.check_output(f"printf %s {quoted}", shell=True, text=True) == argument
    # The leading space makes list2cmdline, which follows the Windows rules, add quotes.
    assert quoted in (argument, subprocess.list2cmdline([f" {argument}"]).replace(" ", "", 1))


@pytest.mark.parametrize("argument", ["$HOME", "`a`", "a!b", "a\\\\b", "a\\", 'a\\"b'])
def test_a_quoted_argument_is_never_expanded(argument):
    assert subprocess.check_output(f"printf %s {quote_argument(argument)}", shell=True, text=True) == argument
