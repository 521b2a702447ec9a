"""Write a migration for any change in the store's models: `make migrations`. With --check, only report."""

import importlib
import pkgutil
import sys
from pathlib import Path

import django
from django.conf import settings
from django.db.migrations import Migration
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.graph import MigrationGraph
from django.db.migrations.questioner import InteractiveMigrationQuestioner
from django.db.migrations.state import ModelState, ProjectState
from django.db.migrations.writer import MigrationWriter

from traces.store import migrations, schema


def declared_state() -> ProjectState:
    from traces.store import models
    from traces.store.models.base import registry

    for module in pkgutil.iter_modules(models.__path__):
        importlib.import_module(f"{models.__name__}.{module.name}")
    state = ProjectState()
    for model in registry.all_models[schema.APP_LABEL].values():
        state.add_model(ModelState.from_model(model))
    return state


def next_migration() -> Migration | None:
    state, graph = ProjectState(), MigrationGraph()
    for name in schema.migration_names():
        state = schema.load_migration(name).mutate_state(state, preserve=False)
    if names := schema.migration_names():
        graph.add_node((schema.APP_LABEL, names[-1]), None)
    questioner = InteractiveMigrationQuestioner(specified_apps={schema.APP_LABEL})
    changes = MigrationAutodetector(state, declared_state(), questioner).changes(graph)
    return changes[schema.APP_LABEL][0] if changes else None


def main() -> int:
    settings.configure()
    django.setup()
    migration = next_migration()
    if migration is None:
        print("The migrations match the models.")
        return 0
    if "--check" in sys.argv:
        print("The models have changed. Run: make migrations")
        return 1
    path = Path(migrations.__path__[0], f"{migration.name}.py")
    path.write_text(MigrationWriter(migration, include_header=False).as_string())
    print(f"Wrote {path}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
