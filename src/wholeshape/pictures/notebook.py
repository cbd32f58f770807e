"""A scene that draws itself in a notebook."""

from wholeshape.core.scene import Scene


class NotebookScene(Scene):
    """What a model returns: a `Scene` that Jupyter shows as its overlay."""

    @classmethod
    def of(cls, scene: Scene) -> Scene:
        return cls(**vars(scene))

    def _repr_png_(self) -> bytes:
        from wholeshape.pictures.overlay import png

        return png(self)
