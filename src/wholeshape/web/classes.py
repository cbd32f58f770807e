"""Classes. Each is an identity, which outlines and models refer to, and its name is only a label on that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from wholeshape.core.errors import InputError
from wholeshape.formats.drawing import clean_label


@dataclass(frozen=True)
class Classes:
    """`names` gives each id's name, in the order of the list. Ids that share a name have been merged."""

    names: Mapping[str, str]

    @property
    def listed(self) -> list[str]:
        return list(dict.fromkeys(self.names.values()))

    def id_of(self, name: str) -> str:
        return next(id_ for id_, own in self.names.items() if clean_label(own) == clean_label(name))

    def including(self, labels: Iterable[str], fresh: Iterable[str]) -> Classes:
        """With a class for each of these names. New ones take their ids from `fresh`."""
        new = [label for label in dict.fromkeys(labels) if label not in self.names.values()]
        return Classes({**self.names, **dict(zip(fresh, new, strict=False))}) if new else self

    def renamed(self, id_: str, name: str) -> Classes:
        """A name that is taken already merges the two classes."""
        old = self.name_of(id_)
        return Classes({key: name if own == old else own for key, own in self.names.items()})

    def without(self, id_: str) -> Classes:
        if len(self.listed) == 1:
            raise InputError("the last class cannot be deleted; rename it instead")
        return Classes({key: own for key, own in self.names.items() if own != self.name_of(id_)})

    def name_of(self, id_: str) -> str:
        if id_ not in self.names:
            raise InputError("that class is no longer there; it may have been deleted in another tab")
        return self.names[id_]

    def reverted(self, before: Classes, after: Classes) -> Classes:
        """Without the one change that made `after` from `before`. Changes to other classes since are kept."""
        changed = [id_ for id_ in {**before.names, **after.names} if before.names.get(id_) != after.names.get(id_)]
        names = {
            id_: before.names.get(id_) if id_ in changed else self.names.get(id_)
            for id_ in {**before.names, **self.names}
        }
        restored = {before.names[id_] for id_ in changed if id_ in before.names}
        merges = any(name in restored and before.names.get(id_) != name for id_, name in names.items())
        if merges or any(self.names.get(id_) != after.names.get(id_) for id_ in changed):
            raise InputError("that class has been changed since, so this step cannot be taken back")
        return Classes({id_: name for id_, name in names.items() if name is not None})
