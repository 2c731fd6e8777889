"""The format of the tasks' file."""

from siwc_desktop.core.tasks.task import Task, TaskState
from siwc_desktop.core.usage.database import MEASURES
from siwc_desktop.core.usage.periods import DAY

KEPT_SECONDS = 30 * DAY

COLUMNS = Task.__struct_fields__[: Task.__struct_fields__.index("totals")]
_AMOUNTS = ", ".join(amount.format("new") for amount in MEASURES.values())
_ADDITIONS = ", ".join(f"{name} = {name} + excluded.{name}" for name in MEASURES)

SCHEMA = (
    """CREATE TABLE tasks (
        id TEXT PRIMARY KEY, root TEXT NOT NULL, parent TEXT, title TEXT NOT NULL, folder TEXT NOT NULL,
        dsh_home TEXT NOT NULL, profile TEXT NOT NULL, account TEXT NOT NULL, model TEXT NOT NULL,
        state TEXT NOT NULL, code TEXT, started_at REAL NOT NULL, changed_at REAL NOT NULL,
        owner TEXT NOT NULL, continues INTEGER NOT NULL, dismissed INTEGER NOT NULL)""",
    "CREATE INDEX by_start ON tasks (started_at)",
    "CREATE INDEX by_change ON tasks (changed_at)",
    "CREATE INDEX by_state ON tasks (state, changed_at)",
    "CREATE INDEX by_root ON tasks (root)",
    """CREATE TABLE attempts (
        id INTEGER PRIMARY KEY, task TEXT NOT NULL, at INTEGER NOT NULL, account TEXT NOT NULL,
        model TEXT NOT NULL, profile TEXT NOT NULL, purpose TEXT NOT NULL, outcome TEXT NOT NULL,
        requests INTEGER NOT NULL, input_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL, reasoning_tokens INTEGER NOT NULL,
        miss_cause TEXT, missed_tokens INTEGER NOT NULL, ended_task INTEGER NOT NULL)""",
    "CREATE INDEX by_time ON attempts (at)",
    "CREATE INDEX by_task ON attempts (task)",
    "CREATE INDEX endings ON attempts (at) WHERE ended_task",
    # These outlast the attempts that they add up. They are by model, as each model has its own rate.
    f"""CREATE TABLE totals (
        task TEXT, model TEXT, {" INTEGER, ".join(MEASURES)} INTEGER,
        PRIMARY KEY (task, model)) WITHOUT ROWID""",
    f"""CREATE TRIGGER added AFTER INSERT ON attempts BEGIN
        INSERT INTO totals VALUES (new.task, new.model, {_AMOUNTS})
            ON CONFLICT (task, model) DO UPDATE SET {_ADDITIONS};
        UPDATE tasks SET changed_at = max(changed_at, new.at / 1000.0)
            WHERE id = new.task AND state IN ('{TaskState.RUNNING}', '{TaskState.WAITING}');
    END""",
    """CREATE TRIGGER refused AFTER UPDATE OF outcome ON attempts BEGIN
        UPDATE totals SET failed = failed + 1, compactions = compactions - 1
            WHERE task = new.task AND model = new.model;
    END""",
    """CREATE TRIGGER dropped AFTER DELETE ON tasks BEGIN
        DELETE FROM attempts WHERE task = old.id;
        DELETE FROM totals WHERE task = old.id;
    END""",
    "PRAGMA user_version = 1",
)
