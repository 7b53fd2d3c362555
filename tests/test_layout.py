import ast
import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import afterwit


def test_no_modules_import_each_other_even_for_types():
    graph = grimp.build_graph("afterwit", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_no_folder_holds_more_than_25_modules():
    sizes = Counter(file.parent for file in Path(afterwit.__file__).parent.rglob("*.py"))
    assert {folder.name: size for folder, size in sizes.items() if size > 25} == {}


def test_each_table_of_the_core_has_one_owner():
    owners = defaultdict(set)
    for file in (Path(afterwit.__file__).parent / "learning").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and ".store.tables." in node.module:
                for name in node.names:
                    owners[name.name].add(file.parent)
    assert owners and {name for name, folders in owners.items() if len(folders) > 1} == set()


def test_a_name_means_one_thing_in_the_core():
    names = Counter()
    for file in (Path(afterwit.__file__).parent / "learning").rglob("*.py"):
        for node in ast.parse(file.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                names[node.name] += 1
            elif isinstance(node, ast.Assign) and re.match("[A-Z][a-z]", ast.unparse(node)):
                names[node.targets[0].id] += "TypeVar" not in ast.unparse(node)
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_only_entry_points_see_a_whole_space():
    root, seeing = Path(afterwit.__file__).parent, set()
    for file in root.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and "Space" in {one.name for one in node.names}:
                seeing.add(file.relative_to(root).with_suffix("").as_posix())
    assert {name for name in seeing if not name.startswith(("cli/", "server/"))} == {
        "opening",
        "learning/learner",
        "accounts/allowance",
        "accounts/seeding",
        "assistant/service",
        "hosting/dataset_import",
        "inbox/__init__",
        "inbox/hosts/running",
        "inbox/promotion",
        "tutor/study",
    }
