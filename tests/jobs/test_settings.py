import pytest

from spotdrill.driver.withholding import withhold
from spotdrill.errors import SpecError
from spotdrill.load.document import Document
from spotdrill.load.plan import make_plan, read_testbed
from spotdrill.load.samples import sample_bodies
from spotdrill.spec.testbed import Testbed


def plan_of(tmp_path, text):
    (file := tmp_path / "spotdrill.yaml").write_text(f"worker: {{command: w, secrets: {{KEY: hunter2x}}}}\n{text}\n")
    return make_plan("clean", read_testbed(file), Document.of({}, "clean"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("jobs: {id: ulid}", "Use `uuid`, `integer`"),
        ("jobs: {id: 7}", "Use `uuid`, `integer`"),
        ("jobs: {id: {printed: '('}, send: s}", "not a regular expression"),
        ("jobs: {id: {printed: '(a)(b)'}, send: s}", "one group"),
        ("jobs: {id: {printed: '(.+)'}}", "Add `send` or `before`"),
        ("jobs: {id: {printed: '(.+)'}, send: 's ${job.id}'}", "cannot be given one"),
        ("jobs: {before: 's ${job.ids} ${job.number}'}", "runs once for many jobs"),
        ("jobs: {body: '${job.id} ${job.ids}'}", "not known here"),
        ("jobs: {objects: {'${job.id}.png': x}}", "not a bucket and a key"),
        ("jobs: {objects: {'uploads/${job.name}': x}}", "a key can hold only"),
        ("jobs: {objects: {'uploads/${job.id}': {file: nowhere.png}}}", "not a file"),
        ("jobs: {objects: {'uploads/${job.id}': {fiel: a.png}}}", "`file`"),
        ("jobs: {rows: {images: {id: same}}}", "overwrite each other"),
        ("jobs: {rows: {images: {id: '${job.id}'}}}\nresources: {tables: {images: pk}}", "lacks the table's key `pk`"),
        ("done: {all: []}", "done.all"),
        ("done: {all: [{log: a}, {log: a}]}", "same as an earlier"),
        ("done: {log: a, all: [{log: b}]}", "one kind of evidence"),
        ("done: {all: [{writes: {sqs: jobs}}]}", "jobs' own queue"),
        ("expect: {never: {log: a, check: b}}", "one kind of rule"),
        ("expect: {never: failed}", "expect.never"),
    ],
)
def test_bad_setting_is_refused_with_its_line(tmp_path, text, said):
    with pytest.raises(SpecError, match=r"spotdrill\.yaml:2: ") as error:
        plan_of(tmp_path, text)
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("jobs", "body"),
    [
        ("", '{"id": ${job.id}}'),
        ("body: {order: '${job.id}', key: 'o-${job.id}'}", '{"order": ${job.id}, "key": "o-${job.id}"}'),
        ("""body: '{"order": "${job.id}"}'""", '{"order": "${job.id}"}'),
        ("samples: bodies.json, id_field: number", '{"number": ${job.id}, "text": "7"}'),
        ("samples: bodies.json, id_field: text", '{"number": 7, "text": "${job.id}"}'),
    ],
)
def test_integer_id_is_a_number_unless_the_body_says_otherwise(tmp_path, jobs, body):
    (tmp_path / "bodies.json").write_text('{"number": 7, "text": "7"}')
    testbed = plan_of(tmp_path, f"jobs: {{id: integer, {jobs}}}").testbed
    assert (sample_bodies(testbed.jobs, testbed.folder) or [testbed.jobs.body])[0] == body


def test_saved_settings_hold_no_secret_and_still_load(tmp_path):
    text = """
jobs: {id: uuid, before: seed hunter2x, rows: {t: {id: "${job.id}", key: hunter2x}}, objects: {abc/d: hunter2x}}
done: {all: [{check: list hunter2x}, {log: stored}]}
expect: {never: {check: list hunter2x}}
"""
    saved = withhold(plan_of(tmp_path, text)).testbed
    assert "hunter2x" not in str(saved)
    assert Testbed.model_validate(saved).jobs.id.form == "uuid"
