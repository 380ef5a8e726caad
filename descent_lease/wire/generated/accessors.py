# Generated from schemas/ by `make generate`. Do not edit.
"""flatc's accessors for a command. They check no bounds; readers.py does so first."""

from typing import Optional, final
from descent_lease.wire.runtime import BoolFlags, Table, UOffsetTFlags, Uint32Flags, Uint64Flags, Uint8Flags


@final
class Uuid(object):

    def Init(self, buf: bytes, pos: int) -> None:
        self._tab = Table(buf, pos)

    def Hi(self) -> int:
        return self._tab.Get(Uint64Flags, self._tab.Pos + UOffsetTFlags.py_type(0))

    def Lo(self) -> int:
        return self._tab.Get(Uint64Flags, self._tab.Pos + UOffsetTFlags.py_type(8))


@final
class LeaseCommand(object):

    def Init(self, buf: bytes, pos: int) -> None:
        self._tab = Table(buf, pos)

    def ProtocolVersion(self) -> int:
        o = UOffsetTFlags.py_type(self._tab.Offset(4))
        if o != 0:
            return self._tab.Get(Uint32Flags, o + self._tab.Pos)
        return 0

    def Entity(self) -> Optional[Uuid]:
        o = UOffsetTFlags.py_type(self._tab.Offset(6))
        if o != 0:
            x = o + self._tab.Pos
            obj = Uuid()
            obj.Init(self._tab.Bytes, x)
            return obj
        return None

    def Verb(self) -> int:
        o = UOffsetTFlags.py_type(self._tab.Offset(8))
        if o != 0:
            return self._tab.Get(Uint8Flags, o + self._tab.Pos)
        return 0

    def Correlation(self) -> Optional[Uuid]:
        o = UOffsetTFlags.py_type(self._tab.Offset(10))
        if o != 0:
            x = o + self._tab.Pos
            obj = Uuid()
            obj.Init(self._tab.Bytes, x)
            return obj
        return None

    def Force(self) -> bool:
        o = UOffsetTFlags.py_type(self._tab.Offset(12))
        if o != 0:
            return bool(self._tab.Get(BoolFlags, o + self._tab.Pos))
        return False

    def Together(self, j: int) -> Optional[Uuid]:
        o = UOffsetTFlags.py_type(self._tab.Offset(14))
        if o != 0:
            x = self._tab.Vector(o)
            x += UOffsetTFlags.py_type(j) * 16
            obj = Uuid()
            obj.Init(self._tab.Bytes, x)
            return obj
        return None

    def TogetherLength(self) -> int:
        o = UOffsetTFlags.py_type(self._tab.Offset(14))
        if o != 0:
            return self._tab.VectorLen(o)
        return 0

    def TogetherIsNone(self) -> bool:
        o = UOffsetTFlags.py_type(self._tab.Offset(14))
        return o == 0
