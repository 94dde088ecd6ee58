"""The methods of `Memory` by which a person teaches and corrects it. `mgc memory` calls the same functions."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from mgc_ros.memory.editing import export, forgetting, importing, shrinking, splitting
from mgc_ros.memory.instances.object_map import ObjectMap
from mgc_ros.memory.learning.scheduler import Scheduler
from mgc_ros.memory.storage import questions
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.storage.user_edits import decisions, undo

Result = TypeVar("Result")


class Teaching:
    """An edit is on the disk when its method returns. One that makes no sense raises `InputError`, and does nothing."""

    store: Store
    scheduler: Scheduler
    map: ObjectMap

    def name(self, class_id: int, text: str) -> None:
        """Name a class. Classes with one name read as one, and an empty text removes the name.

        `text` is one line of at most 200 characters.
        """
        self.edit(decisions.name, class_id, text)

    def name_kind(self, kind: int, text: str) -> None:
        """Name a kind, under the same rules as `name`."""
        self.edit(decisions.name_kind, kind, text)

    def merge(self, *class_ids: int) -> int:
        """Say that these classes are the same thing. They are merged into the first, whose id is returned."""
        return self.edit(decisions.merge, class_ids)

    def apart(self, class_id: int, other: int) -> None:
        """Say that two classes are different things. If one has been merged into the other, that is taken back."""
        self.edit(decisions.apart, class_id, other)

    def split(self, class_id: int, view_clusters: Iterable[int] = ()) -> int:
        """Take out these view clusters; or take back the last `merge`; or else cut where the views differ most.

        Returns the id of the class that has come out.
        """
        return self.edit(splitting.split, class_id, list(view_clusters))

    def views(self, class_id: int) -> dict[int, list[int]]:
        """The ids of a class's stored views, by view cluster. `move` takes them."""
        return self.edit(splitting.views_by_cluster, class_id)

    def move(self, view_ids: Iterable[int], to: int | None = None) -> int:
        """Move stored views to the class `to`, or to a new class if it is None. Returns that class's id."""
        return self.edit(decisions.move, view_ids, to)

    def ignore(self, *class_ids: int) -> None:
        """Say that these classes are of no interest. They are still recognised, so that they are not learned again."""
        self.edit(decisions.ignore, class_ids)

    def unignore(self, *class_ids: int) -> None:
        """The reverse of `ignore`."""
        self.edit(decisions.ignore, class_ids, False)

    def forget(self, *class_ids: int) -> None:
        """Erase these classes for good, with their pictures and the reports beside the file that show them.

        An id that has been merged into another is refused.
        """
        self.edit(forgetting.forget, class_ids)

    def undo(self) -> str:
        """Take back a person's last edit, whichever process made it. Returns a few words that describe that edit."""
        return self.edit(undo.undo)

    def questions(self) -> list[dict[str, Any]]:
        """Pairs of classes that may be one, the most useful first: `{"classes": [3, 7], "probability": 0.6}`.

        Answer with `merge` or `apart`. Pairs that earlier answers settle are left out.
        """
        return self.edit(questions.unanswered)

    def shrink(self, max_views: int | None = None, max_class_views: int | None = None) -> int:
        """Set the caps that are not None, and thin the classes to fit, for good. Returns how many views it deleted."""
        return self.edit(shrinking.shrink, max_views, max_class_views)[1]

    def import_(self, other: Path | str) -> importing.Imported:
        """Add the memory file `other`, or its folders of crops named by class. `undo` takes it back.

        Returns the ids that were `added`, `joined` or `known` already, and the numbers of new `views` and `questions`.
        """
        return self.edit(importing.import_classes, other, self.store.settings.tolerance)

    def export(self, folder: Path | str, class_ids: Iterable[int] | None = None) -> int:
        """Write these classes, or all, to a new or empty folder, as `import_` reads them. Returns how many views."""
        chosen = None if class_ids is None else list(class_ids)
        return self.edit(lambda file: sum(1 for _ in export.export(file, Path(folder), chosen)))

    def edit(self, change: Callable[..., Result], *arguments: Any) -> Result:
        """Call `change(file, *arguments)` with every view saved, and then take in what it has changed."""
        with self.store.lock:
            with self.scheduler.guarded():
                self.store.flush()
            self.map.save(at_once=True)
            result = change(self.store.file, *arguments)
            self.store.sync()
        return result
