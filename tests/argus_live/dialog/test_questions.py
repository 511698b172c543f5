"""The exact text of replies."""

import pytest

from memory.geometry import Box
from memory.models import EventType
from memory.repositories.coverage import CoverageRepository
from memory.repositories.videos import VideoRepository
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder, make_box
from tests.names import enroll_name


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Where are my keys?", "Your keys are on the right side of the table. They have been there for five minutes."),
        ("Where is the laptop?", "The laptop is at the bottom left, next to the book."),
        (
            "Where's the remote?",
            "I last saw the remote at the bottom. I haven't had a clear view of it for five minutes.",
        ),
        (
            "Where's my phone?",
            "I last saw your phone in the center of the table. Someone picked it up 15 minutes ago, and went"
            " to the right.",
        ),
        (
            "Is my wallet in the bag?",
            "I can't be sure. Your wallet is probably in the backpack. It vanished there 43 minutes ago. The backpack"
            " is at the bottom right.",
        ),
        ("What's in the backpack?", "The backpack probably holds your wallet."),
        ("Where was the mug before?", "The mug was on the left side of the table, until 43 minutes ago."),
        ("What do you see?", "I can see your keys, a book, a cup, two bottles, a backpack, a laptop and a table."),
        ("What's next to the laptop?", "I can see a book and a table next to the laptop."),
        (
            "Is the cup next to the laptop?",
            "No. The cup is in the center of the table.",
        ),
        ("Are there three bottles?", "No. I can see two bottles."),
        ("Is the room empty?", "Yes. I don't see anyone."),
        ("How many bottles are missing?", "One bottle is missing."),
        ("When was the dog here?", "The dog arrived 35 minutes ago, and stayed for two minutes."),
        ("Who came by?", "I don't recognise who people are. Up to five people came, most recently five minutes ago."),
        ("Has the laptop moved?", "No. I haven't seen the laptop move."),
        ("Is there a cat?", "No. I don't see a cat."),
        ("Where's my stapler?", "I haven't seen your stapler, but I don't know what it looks like yet."),
        ("What happened yesterday?", "I can't tell, as I wasn't watching then."),
        (
            "What happened in the last ten minutes?",
            "I saw one person in the last 10 minutes. Your keys moved to the right side of the table five minutes ago.",
        ),
        (
            "How many people came after the dog left?",
            "The dog left 33 minutes ago. Up to three people came after that, most recently five minutes ago.",
        ),
        (
            "How many bottles are on the shelf?",
            "I don't know where the shelf is, so I can only speak for the whole view. I can see two bottles.",
        ),
    ],
)
def test_reply_has_the_expected_text(room, ask, question, reply):
    assert ask(question).text == reply


def test_user_zone_outranks_furniture_and_one_of_several_cameras_is_named(app_context, ask):
    zones = {"hall": {"hall table": [(0, 0), (0.3, 0), (0.3, 1), (0, 1)]}}
    app_context.settings = app_context.settings.model_copy(update={"zones": zones})
    hall, _ = EventLogBuilder(app_context), EventLogBuilder(app_context, "kitchen")
    hall.put("dining table", Box(0, 0.4, 0.3, 0.7), 0)
    hall.put("bowl", make_box(0.22, 0.5), 0)
    hall.put("object", LEFT, 300, name="keys")
    assert ask("Where are my keys?", 7200).text == (
        "Your keys are on the hall table, next to the bowl, on the hall camera. They have been there since 12:05 pm."
    )
    assert ask("What's on the hall table?", 7200).objects[0].name == "keys"
    assert ask("Are my keys on the kitchen camera?", 7200).count == 0


def test_container_of_an_object_is_tracked(app_context, ask):
    hall = EventLogBuilder(app_context)
    bag, keys = hall.put("handbag", MIDDLE, 0), hall.put("object", LEFT, 10, name="keys")
    hall.take(keys, 60, inside=bag)
    hall.move(bag, RIGHT, 120)
    hall.take(bag, 240, heading="left")
    assert ask("Where are my keys?", 180).text.endswith("two minutes ago. The handbag is on the right.")
    assert ask("Where are my keys?", 300).text.endswith("and left the picture a minute ago, going to the left.")


def test_uncertain_match_is_hedged(app_context, ask):
    hall = EventLogBuilder(app_context)
    hall.put("keys", LEFT, 10, probable=True)
    cup = hall.put("cup", MIDDLE, 10)
    hall.move(cup, RIGHT, 20, doubtful=True)
    for bbox in (make_box(0.5, 0.1), make_box(0.1, 0.9)):
        hall.put("object", bbox, 30, name="wallet", probable=True)
    assert ask("Where are my keys?", 60).text.startswith("Your keys are probably on the left.")
    assert ask("Are my keys there?", 60).text.startswith("I can't be sure. Your keys are probably")
    assert ask("Where is the cup?", 60).text.endswith("I could be mixing up two that look alike.")
    assert ask("When did the cup move?", 60).text == "I think the cup moved to the right 40 seconds ago."
    assert ask("Where is my wallet?", 60).text.endswith("There is a look-alike at the top, so I can't be sure.")


def test_names_with_one_head_noun_are_distinct(app_context, ask):
    hall = EventLogBuilder(app_context)
    objects = {name: hall.put("object", bbox, 5, name=name) for name, bbox in (("keys", LEFT), ("car keys", RIGHT))}
    for name, obj in objects.items():
        enroll_name(app_context, name)
        assert [found.id for found in ask(f"Where are my {name}?").objects] == [obj]


def test_current_and_past_held_objects(app_context, ask):
    hall = EventLogBuilder(app_context)
    book, cup = hall.put("book", LEFT, 0), hall.put("cup", RIGHT, 0)
    hall.log(book, EventType.HELD, 100)
    hall.move(book, MIDDLE, 110)
    hall.log(cup, EventType.HELD, 215)
    assert ask("What am I holding?", 220).text == "You are holding a cup."
    assert [found.id for found in ask("What did I hold up two minutes ago?", 225).objects] == [book]
    assert ask("Where is the cup?", 220).text.startswith("The cup is in someone's hand.")


def test_abandoned_object_arrived_and_is_still_present(app_context, ask):
    hall = EventLogBuilder(app_context)
    hall.put("cup", LEFT, 0)
    bag, book = hall.put("backpack", MIDDLE, 20), hall.put("book", RIGHT, 25)
    hall.take(book, 28)
    answer = ask("What was left behind?", 80)
    assert (answer.text, [found.id for found in answer.objects]) == (
        "The backpack was left in the center a minute ago.",
        [bag],
    )


def test_objects_with_one_label_are_distinguished(app_context, ask):
    hall = EventLogBuilder(app_context, live=False, length=60)
    bottles = [hall.put("bottle", bbox, 0) for bbox in (LEFT, RIGHT)]
    for bottle, second in zip(bottles, (7, 31), strict=True):
        hall.take(bottle, second, heading="left")
    assert ask("What was taken?", 60).text == (
        "The bottle was taken from the right at 0:31 into the video. Another bottle was taken from the left at 0:07."
    )
    assert ask("When did the left bottle go?", 60).evidence[0].start == START + 7


def test_follow_ups_step_through_time_and_expire(app_context, ask):
    hall = EventLogBuilder(app_context)
    keys = hall.put("object", LEFT, 10, name="keys")
    hall.move(keys, MIDDLE, 100)
    hall.move(keys, RIGHT, 200)
    conversation = ["Where are my keys?", "And before that?", "And before that?", "And after that?", "And now?"]
    assert [ask(words, 300).objects[0].box for words in conversation] == [RIGHT, MIDDLE, LEFT, MIDDLE, RIGHT]
    assert ask("How long have they been there?", 320).text == "Your keys have been there for two minutes."
    assert ask("Where are they?", 3000).objects == ()


def test_coverage_gap_is_not_reported_as_an_empty_scene(app_context, ask):
    hall = EventLogBuilder(app_context)
    hall.put("cup", LEFT, 0)
    hall.log_outage(600, 1200)
    hall.log_outage(3000)
    assert (
        ask("Did anyone come?", 1800).text
        == "I can't tell, as I wasn't watching for ten minutes of that time. I haven't seen anyone."
    )
    assert ask("Where is the cup?").text == (
        "When I last looked, the cup was on the left. I haven't been watching there for ten minutes."
    )
    assert ask("Is the camera on?").text == "The hall camera has been offline for ten minutes."
    assert ask("When did the hall camera go offline?", 1800).text == (
        "I've been watching the hall camera for ten minutes. It last went offline 20 minutes ago."
    )
    hall.visit(10, 20)
    assert (ask("Is anyone there?").text, ask("Is anyone there?").count) == (
        "I can't tell, as I stopped watching ten minutes ago.",
        None,
    )


def test_negative_summary_reports_unexamined_time(app_context, ask):
    VideoRepository(app_context.database).add("shift", "shift.mp4", "fingerprint", START, 600)
    app_context.sources.set_watched_until("shift", START + 600)
    CoverageRepository(app_context.database).add_examined("shift", START, START + 300)
    assert ask("What happened in the first four minutes?", 600).text == "I saw nothing happen in the first 4 minutes."
    assert ask("What happened?", 600).text == (
        "I saw nothing happen, but I haven't been able to examine five minutes of that time."
    )


@pytest.mark.parametrize(
    "time_text", ["at 0:20", "20 seconds in", "at the 20 second mark", "after 20 seconds", "halfway through", "20s ago"]
)
def test_time_in_a_file_is_a_position(app_context, ask, time_text):
    clip = EventLogBuilder(app_context, live=False, length=40)
    clip.put("bottle", LEFT, 0)
    bottle = clip.put("bottle", RIGHT, 0)
    clip.take(bottle, 17)
    clip.bring_back(bottle, RIGHT, 24)
    assert ask(f"How many bottles were there {time_text}?", 40).count == 1


def test_empty_log_is_reported(ask):
    assert ask("What do you see?").text == "I haven't watched anything yet. Add a camera or a video."
