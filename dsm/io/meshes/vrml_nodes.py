"""The syntax of VRML 2: nodes with fields, whatever they mean."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dsm.io.files import Malformed
from dsm.io.meshes.number_lines import number_lines
from dsm.io.meshes.scene import check_part_count

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rb"(?:[\s,]++|#[^\r\n]*+)*+(%b|[^\s,#\"{}\[\]]++|.|$)" % _STRING, re.DOTALL)
_COMMENT = re.compile(rb"#[^\r\n]*")
_NUMBER = re.compile(rb"(?i)[-+.\d]|(nan|inf)$")
_CUT = "it is cut off: a bracket is never closed"


@dataclass(frozen=True, eq=False)
class Node:
    """Each field is an array of numbers, or a list of nodes, strings and booleans."""

    kind: str
    fields: dict[str, Any] = field(default_factory=dict)

    def first(self, name: str) -> Any:
        """A field's first value, or None."""
        return next(iter(self.fields.get(name, ())), None)


def parse_nodes(text: bytes) -> list[Node]:
    """The nodes at the top of a file. Each `USE` is the very node that its `DEF` made."""
    return _Parser(text).items(b"")


@dataclass
class _Parser:
    text: bytes
    at: int = 0
    count: int = 0
    named: dict[bytes, Node] = field(default_factory=dict)

    def take(self) -> bytes:
        token = _TOKEN.match(self.text, self.at)
        assert token  # It matches anything.
        self.at = token.end()
        return token[1]

    def peek(self) -> bytes:
        at, token = self.at, self.take()
        self.at = at
        return token

    def items(self, closing: bytes) -> list[Any]:
        found = []
        while (token := self.take()) != closing:
            if not self.skips(token):
                found += self.item(token)
        return found

    def item(self, token: bytes) -> list[Any]:
        if token.startswith(b'"'):
            return [token[1:-1].decode(errors="surrogateescape")]
        if token in (b"TRUE", b"FALSE", b"NULL"):
            return [] if token == b"NULL" else [token == b"TRUE"]
        if token == b"USE":
            return [self.named[self.take()]]
        if token == b"DEF":
            name = self.take()
            self.named[name] = self.node(self.take())
            return [self.named[name]]
        return [self.node(token)]

    def node(self, kind: bytes) -> Node:
        if (opening := self.take()) != b"{":
            raise Malformed(f"it is damaged at {kind[:40]!r}" if opening else _CUT)
        self.count += 1
        check_part_count(self.count)
        if kind == b"Script":
            self.skip_to(b"}")
            return Node("Script")
        node = Node(kind.decode(errors="replace"))
        while (name := self.take()) != b"}":
            if not self.skips(name):
                node.fields[name.decode(errors="replace")] = self.value()
        return node

    def value(self) -> Any:
        if _NUMBER.match(self.peek()):
            words = []
            while _NUMBER.match(self.peek()):
                words.append(self.take())
            return np.array([int(w, 16) if b"x" in w.lower() else float(w) for w in words], float)
        if (token := self.take()) != b"[":
            return self.item(token)
        return self.numbers() if _NUMBER.match(self.peek()) else self.items(b"]")

    def numbers(self) -> Any:
        start, end = self.at, self.text.find(b"]", self.at)
        while comment := _COMMENT.match(self.text, max(self.text.rfind(b"#", self.at, end), 0)):
            if end < 0 or comment.start() < self.at or comment.end() <= end:
                break
            self.at, end = comment.end(), self.text.find(b"]", comment.end())
        if end < 0:
            raise Malformed(_CUT)
        self.at = end + 1
        try:
            return number_lines(self.text[start:end].replace(b",", b" ")).values
        except Malformed:
            raise Malformed("it is damaged: a list of numbers holds something else") from None

    def skips(self, token: bytes) -> bool:
        """Pass over a route or a prototype, if `token` begins one."""
        if token == b"ROUTE":
            for _ in range(3):
                self.take()
        elif token in (b"PROTO", b"EXTERNPROTO"):
            start, _, _ = self.at, self.take(), self.take()
            self.skip_to(b"]")
            if closing := {b"{": b"}", b"[": b"]"}.get(self.take()):
                self.skip_to(closing)
            if b"IndexedFaceSet" in self.text[start : self.at]:
                raise Malformed("its surface is inside a PROTO: export it as a plain mesh")
        return token in (b"ROUTE", b"PROTO", b"EXTERNPROTO")

    def skip_to(self, closing: bytes) -> None:
        depth, opening = 1, b"{" if closing == b"}" else b"["
        while depth:
            if not (token := self.take()):
                raise Malformed(_CUT)
            depth += (token == opening) - (token == closing)
