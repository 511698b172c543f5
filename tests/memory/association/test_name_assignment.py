import pytest

from memory.association.name_assignment import NameAssigner
from memory.errors import ArgusError
from memory.geometry import Box
from memory.repositories.enrollments import EnrollmentRepository, clean_name
from tests.event_log_builder import LEFT, RIGHT, START, EventLogBuilder


def assign_and_list_names(app_context, **scores):
    """Each object's name, with a question mark if it is a guess, once these enrollments have given these scores."""
    assigner = NameAssigner(app_context.database)
    for name, item in scores.items():
        assigner.store_scores(EnrollmentRepository(app_context.database).open(name), item, None)
    assigner.assign_names()
    return [obj.name and obj.name + "?" * obj.probable for obj in app_context.event_log.list_objects(START + 99)]


@pytest.fixture
def cooccurring_ids(app_context):
    """Two objects that are visible at the same time."""
    log_builder = EventLogBuilder(app_context)
    return log_builder.put("object", LEFT, 5), log_builder.put("object", RIGHT, 10)


@pytest.mark.parametrize(
    ("scores", "names"),
    [((3, 6), [None, "keys"]), ((1, 0.5), ["keys?", None]), ((5.5, 6), ["keys?", "keys?"])],
)
def test_cooccurring_objects_compete_for_a_name(app_context, cooccurring_ids, scores, names):
    assert assign_and_list_names(app_context, keys=dict(zip(cooccurring_ids, scores, strict=True))) == names


@pytest.mark.parametrize(("score", "names"), [(4, ["keys"]), (1, ["keys", "keys?"]), (-1, ["keys", None])])
def test_only_a_certain_match_is_merged_with_an_absent_object(app_context, score, names):
    log_builder = EventLogBuilder(app_context)
    first = log_builder.put("object", LEFT, 5)
    log_builder.take(first, 10)
    assert assign_and_list_names(app_context, keys={first: 5, log_builder.put("object", RIGHT, 20): score}) == names


@pytest.mark.parametrize(("label", "box"), [("sink", LEFT), ("object", Box(0, 0.6, 1, 1))])
def test_weak_match_does_not_name_furniture_or_a_large_object(app_context, label, box):
    obj = EventLogBuilder(app_context).put(label, box, 5)
    assert [assign_and_list_names(app_context, keys={obj: score}) for score in (-2, 1)] == [[None], ["keys?"]]


def test_each_enrollment_gets_its_own_best_match(app_context, cooccurring_ids):
    a, b = cooccurring_ids
    assert assign_and_list_names(app_context, keys={a: 6, b: 3}, fob={a: 4, b: 3.5}) == ["keys", "fob"]


def test_user_feedback_overrides_any_score(app_context, cooccurring_ids):
    a, b = cooccurring_ids
    assigner, enrollment_id = (
        NameAssigner(app_context.database),
        EnrollmentRepository(app_context.database).open("keys"),
    )
    assigner.confirm_match(enrollment_id, a)
    assert assign_and_list_names(app_context, keys={b: 9}) == ["keys", None]
    assigner.reject_match(enrollment_id, a)
    assert assign_and_list_names(app_context, keys={a: 9, b: 3}) == [None, "keys"]


@pytest.mark.parametrize(("given", "stored"), [(" My  car\nkeys", "car keys"), ("the Mug", "Mug"), ("=1+1", "=1+1")])
def test_names_are_normalized_and_otherwise_preserved(given, stored):
    assert clean_name(given) == stored


@pytest.mark.parametrize("name", ["", "  ", "k" * 61, "ke\0ys", "\ud800"])
def test_invalid_name_is_rejected(name):
    with pytest.raises(ArgusError, match="A name needs"):
        clean_name(name)
