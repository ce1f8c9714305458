"""The examples in a page, a script or a docstring."""

import re
import shlex
import textwrap
from typing import NamedTuple

_BLOCK = re.compile(
    r"^(?P<marked><!-- not run: .+ -->\n)?(?:```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$"
    r"|(?<=\n\n)(?P<indented>    asrmap .*\n(?:    .*\n)*))",
    re.MULTILINE,
)
_ELSEWHERE = ("make", "pip ", "git ", "python benchmarks/", "egs/", ".ci/")
_OPERATOR = re.compile(r"[();<>|&]+")


class Block(NamedTuple):
    language: str
    text: str
    fenced: bool


def runnable_blocks(page):
    """Not those that install, measure or run a recipe, nor one after the line `<!-- not run: reason -->`."""
    for found in _BLOCK.finditer(page):
        language = "sh" if found["indented"] else found["language"]
        text = textwrap.dedent(found["indented"] or found["fenced"])
        elsewhere = language == "sh" and any(line.startswith(_ELSEWHERE) for line in shell_lines(text))
        if language in ("sh", "python") and not found["marked"] and not elsewhere:
            yield Block(language, text, not found["indented"])


def shell_lines(text):
    return [line for line in map(str.strip, text.replace("\\\n", " ").splitlines()) if line and line[0] != "#"]


def simple_command(line):
    """The words of a line up to its first pipe or redirection, and whether that is all of it."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    end = next((place for place, word in enumerate(words) if _OPERATOR.fullmatch(word)), len(words))
    return words[:end], end == len(words)


def calls(text, suffix):
    """The words after `asrmap` in each call, and whether it is meant to be whole, or is only named in a sentence."""
    for span in re.findall(r"(?<!`)`(asrmap\s[^`]+)`", text):
        yield span.split()[1:], False
    if suffix == ".md":  # only code, as a sentence may begin with the name too
        fenced = re.findall(r"^```(?:sh|console)?\n(.*?)^```$|^```\w+\n.*?^```$", text, re.MULTILINE | re.DOTALL)
        text = "\n".join([*fenced, *re.findall(r"^    .*", re.sub(r"(?ms)^```.*?^```$", "", text), re.MULTILINE)])
    elif suffix == ".py":
        text = "\n".join(re.findall(r"Examples?:\s(.*?)(?:\n\n|\"\"\")", text, re.DOTALL))
    for line in shell_lines(text):
        if line.removeprefix("$ ").startswith("asrmap "):
            yield simple_command(line.removeprefix("$ "))[0][1:], "[-" not in line and "..." not in line
