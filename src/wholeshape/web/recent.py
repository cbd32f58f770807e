"""A small cache that threads share."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable


class Recent[T]:
    """The values last asked for. Unlike `lru_cache`, it takes a key that is made apart from the arguments."""

    def __init__(self, size: int) -> None:
        self._size, self._values, self._lock = size, OrderedDict[Hashable, T](), threading.Lock()

    def find(self, key: Hashable) -> T | None:
        return self._values.get(key)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        value = self.find(key)
        value = make() if value is None else value
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        return value
