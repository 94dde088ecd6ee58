"""`mgc memory`: print or edit a memory, also while a node is learning into it.

Only the actions that need arrays import them, so that the others answer at once.
"""

import argparse
import json
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from mgc_ros.cli.options import add_settings
from mgc_ros.cli.overwriting import add_overwrite, check_replaceable
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.memory.editing.forgetting import forget
from mgc_ros.memory.storage import questions
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry, listing
from mgc_ros.memory.storage.user_edits import decisions
from mgc_ros.records import UNKNOWN
from mgc_ros.support.private_files import is_report

Action = Callable[[MemoryFile, argparse.Namespace], None]


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, function: Action, purpose: str) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        command.add_argument("file", type=Path, metavar="FILE", help="the memory")
        command.set_defaults(action=function)
        return command

    command = action("list", _list, "print the classes")
    command.add_argument("--json", action="store_true", help="as JSON")
    command = action("name", _name, "name a class or a kind; those with one name read as one")
    command.add_argument("id", type=int, metavar="ID")
    command.add_argument("name", metavar="NAME", help="an empty one takes the name away")
    command.add_argument("--kind", action="store_true", help="ID is that of a kind")
    command = action("merge", _merge, "merge classes into the first")
    command.add_argument("id", type=int, metavar="ID")
    command.add_argument("others", type=int, nargs="+", metavar="ID")
    command = action("split", _split, "split a class in two: as it was before a merge, or where its views differ most")
    command.add_argument("id", type=int, metavar="ID")
    command.add_argument("--views", type=int, nargs="+", metavar="N", help="take out these view clusters instead")
    command = action("apart", _apart, "say that two classes are different things")
    command.add_argument("ids", type=int, nargs=2, metavar="ID")
    command = action("questions", _questions, "print the classes that may be one, the most useful question first")
    command.add_argument("--json", action="store_true", help="as JSON")
    command = action("views", _views, "print the ids of a class's views, by view cluster")
    command.add_argument("id", type=int, metavar="ID")
    command = action("move", _move, "move views to another class, or to a new one")
    command.add_argument("views", type=int, nargs="+", metavar="VIEW", help="as `views` prints and `export` names them")
    command.add_argument("--to", type=int, metavar="ID", help="the class; without it, a new one")
    for name, purpose in ("ignore", "leave classes out of the labels"), ("unignore", "label ignored classes again"):
        command = action(name, partial(_ignore, ignored=name == "ignore"), purpose)
        command.add_argument("ids", type=int, nargs="+", metavar="ID")
    action("undo", _undo, "take back a person's last edit; again for the one before")
    command = action("shrink", _shrink, "set the memory's caps, and delete the most redundant views beyond them")
    command.add_argument("--max-views", type=int, metavar="N", help="most views in all")
    command.add_argument("--max-class-views", type=int, metavar="N", help="most views of one class")
    command = action("forget", _forget, "delete classes with their pictures")
    command.add_argument("ids", type=int, nargs="+", metavar="ID")
    command = action("export", _export, "write each class's crops and clouds, as `import` and `mgc discover` read them")
    command.add_argument("folder", type=Path, nargs="?", metavar="DIR", help="a new or empty folder")
    command.add_argument("--out", type=Path, metavar="DIR", help="the same, as an option")
    command.add_argument("--classes", type=int, nargs="+", metavar="ID", help="only these")
    command = action("import", _import, "add another memory, or folders of crops named by class; FILE may be new")
    command.add_argument("other", type=Path, metavar="OTHER", help="a memory, an export, or a folder of such folders")
    command = action("report", _report, "write the classes as one HTML page")
    command.add_argument("--out", type=Path, metavar="PAGE", help="default: beside FILE, ending in .html")
    add_overwrite(command)
    command = action("rebuild", _rebuild, "compute signatures and embeddings again from the crops; ids and names stay")
    add_settings(command, FeatureSettings)


def run(args: argparse.Namespace) -> None:
    new = args.action is _import and not args.file.exists()
    with closing(MemoryFile(args.file, create=new)) as file:
        if args.action not in (_list, _questions, _report):
            file.check_pages()
        try:
            args.action(file, args)
        finally:
            if new and not file.metadata("revision"):  # nothing came, so no empty memory is left behind
                args.file.unlink()
    if new and args.file.exists():
        print(f"there was no memory at {args.file}, so this is a new one")


def _list(file: MemoryFile, args: argparse.Namespace) -> None:
    classes = listing(file)
    if args.json:
        print(json.dumps(classes))
        return
    print(f"{'id':>6} {'views':>6} {'kind':>6}  name")
    for row in classes:
        notes = [row["name"], row["kind_name"] and f"(like {row['kind_name']})"]
        notes.append(row["aliases"] and f"[also {', '.join(map(str, row['aliases']))}]")
        notes += [f"[{flag}]" for flag in ("ignored", "suspect") if row[flag]]
        kind = "" if row["kind"] == UNKNOWN else row["kind"]
        print(f"{row['id']:>6} {row['views']:>6} {kind:>6}  {' '.join(filter(None, notes))}".rstrip())


def _name(file: MemoryFile, args: argparse.Namespace) -> None:
    (decisions.name_kind if args.kind else decisions.name)(file, args.id, args.name)
    registry = Registry.read(file)
    id_table = registry.kinds if args.kind else registry.classes
    name, namesakes = id_table.name(args.id), id_table.members.get(id_table.display_id(args.id), [])
    joined = f"; {', '.join(map(str, namesakes))} now read as {namesakes[0]}" if namesakes[1:] else ""
    print(f"{id_table.noun} {args.id} {f'is named {name}' if name else 'has no name'}{joined}")


def _merge(file: MemoryFile, args: argparse.Namespace) -> None:
    print(f"merged into class {decisions.merge(file, [args.id, *args.others])}")


def _split(file: MemoryFile, args: argparse.Namespace) -> None:
    from mgc_ros.memory.editing.splitting import split

    print(f"class {split(file, args.id, args.views)} has come out of class {args.id}")


def _apart(file: MemoryFile, args: argparse.Namespace) -> None:
    decisions.apart(file, *args.ids)
    print(f"classes {args.ids[0]} and {args.ids[1]} are different things")


def _questions(file: MemoryFile, args: argparse.Namespace) -> None:
    unanswered = questions.unanswered(file)
    if args.json:
        print(json.dumps(unanswered))
        return
    classes = Registry.read(file).classes
    for question in unanswered:
        pair = (f"{item} ({name})" if (name := classes.name(item)) else str(item) for item in question["classes"])
        print(f"are {' and '.join(pair)} the same thing? probability {question['probability']:.2f}")
    print("answer with `mgc memory merge` or `mgc memory apart`" if unanswered else "there are no questions")


def _views(file: MemoryFile, args: argparse.Namespace) -> None:
    from mgc_ros.memory.editing.splitting import views_by_cluster

    for cluster, views in views_by_cluster(file, args.id).items():
        print(f"view cluster {cluster}: {' '.join(map(str, views))}")


def _move(file: MemoryFile, args: argparse.Namespace) -> None:
    print(f"the views are now in class {decisions.move(file, args.views, args.to)}")


def _ignore(file: MemoryFile, args: argparse.Namespace, ignored: bool) -> None:
    decisions.ignore(file, args.ids, ignored)
    print(f"class {', '.join(map(str, args.ids))} is {'now' if ignored else 'no longer'} ignored")


def _undo(file: MemoryFile, args: argparse.Namespace) -> None:
    from mgc_ros.memory.storage.user_edits.undo import undo

    print(f"undone: {undo(file)}")


def _shrink(file: MemoryFile, args: argparse.Namespace) -> None:
    from mgc_ros.memory.editing.shrinking import shrink

    caps, deleted = shrink(file, args.max_views, args.max_class_views)
    print(f"the caps are {caps.max_views} views in all and {caps.max_class_views} of a class; deleted {deleted} views")


def _forget(file: MemoryFile, args: argparse.Namespace) -> None:
    reports = forget(file, args.ids)
    print(f"forgot class {', '.join(map(str, args.ids))}")
    for report in reports:
        print(f"deleted the report {report}, which had pictures from this memory")


def _export(file: MemoryFile, args: argparse.Namespace) -> None:
    from mgc_ros.cli.output import progress
    from mgc_ros.errors import InputError
    from mgc_ros.memory.editing.export import export

    if (args.folder is None) == (args.out is None):
        raise InputError("give one folder to export to (see mgc memory export --help)")
    folder = args.folder or args.out
    print(f"wrote {sum(1 for _ in progress(export(file, folder, args.classes), 'views'))} views to {folder}")


def _import(file: MemoryFile, args: argparse.Namespace) -> None:
    from mgc_ros.cli.output import progress
    from mgc_ros.memory.editing.importing import import_classes

    result = import_classes(file, args.other, progress=partial(progress, unit="crops"))
    counts = {"added": result.added, "joined to local ones": result.joined, "here already": result.known}
    print("classes", ", ".join(f"{what}: {len(ids)}" for what, ids in counts.items()))
    print(f"views added: {result.views}" if result.changed else "nothing has changed")
    for name, stand_in in result.renamed.items():
        print(f"a class here is named {name} already, and may be another thing, so the new one is named {stand_in}")
    if result.questions:
        print(f"new questions: {result.questions}; see `mgc memory questions` or `mgc teach`")


def _report(file: MemoryFile, args: argparse.Namespace) -> None:
    from mgc_ros.report.memory_report import report_memory

    page = args.out or args.file.with_suffix(".html")
    check_replaceable(args, {page: is_report})
    print(f"wrote {report_memory(args.file, page)} classes to {page}")


def _rebuild(file: MemoryFile, args: argparse.Namespace) -> None:
    from mgc_ros.cli.output import progress
    from mgc_ros.memory.editing.rebuilding import rebuild
    from mgc_ros.memory.storage import view_rows

    count = view_rows.count(file)
    print(f"rebuilt {sum(1 for _ in progress(rebuild(file, FeatureSettings.pick(vars(args))), 'views', count))} views")
