"""Setting, refusing, listing and cancelling alert rules in a conversation, and reading the inbox."""

import pytest

from argus_live.core.settings_updates import change_settings
from argus_live.dialog.conversation import Conversations
from memory.repositories.alerts import Alert, AlertRepository
from memory.repositories.states import StateExample, StateRepository
from tests.event_log_builder import LEFT, START
from tests.names import enroll_name

TRIANGLE = [(0, 0), (1, 0), (0, 1)]


@pytest.fixture(autouse=True)
def household(app_context, room):
    change_settings(app_context, {"zones": {"hall": {"front door": TRIANGLE, "kitchen": TRIANGLE}}})
    enroll_name(app_context, "pill bottle")
    states = StateRepository(app_context.database)
    for name, values in {"fridge": ("closed", "open"), "stove": ("off", "on")}.items():
        region_id = states.add_region(name, "hall", LEFT)
        for value in values:
            states.add_example(region_id, StateExample(value, START, b""))


READ_BACKS = {
    "Tell me when the bag moves": "when the bag moves",
    "if anyone comes to the door": "when someone appears at the front door",
    "If someone takes my keys, alert me": "when your keys leave the picture",
    "Could you warn me whenever my wallet gets touched?": "when your wallet moves",
    "Keep an eye on the laptop": "when the laptop moves",
    "Watch the kitchen": "when anything appears, moves or leaves in the kitchen",
    "Tell me when you see a cat": "when a cat appears",
    "tell me if anything changes": "when anything appears, moves or leaves",
    "Tell me when the camera goes offline": "when a camera goes offline",
    "Next time someone leaves the kitchen, tell me": "the next time someone leaves the kitchen",
    "Tell me when a parcel appears": "when a parcel appears",
    "Let me know when a package is delivered": "when a package appears",
    "Alert me if someone leaves a parcel at the door": "when a parcel appears at the front door",
    "Tell me if anyone comes after 10 pm": "when someone appears between 10 pm and 6 am",
    "After eleven, tell me if anyone comes in": "when someone appears between 11 pm and 6 am",
    "Tell me if anyone comes between 9 and 5 on weekdays": "when someone appears between 9 am and 5 pm on weekdays",
    "Tell me if the dog goes in the kitchen at night": "when a dog appears in the kitchen between 10 pm and 6 am",
    "Notify me if a car arrives before 7:30 a.m. on Mondays and Fridays": (
        "when a car appears between midnight and 7:30 am on Mondays and Fridays"
    ),
    "Tell me if nobody is in the kitchen by 9": "if nobody has been in the kitchen by 9 am every day",
    "Tell me if no one has been in the kitchen by half past nine on weekends": (
        "if nobody has been in the kitchen by 9:30 am on weekends"
    ),
    "Tell me if the pill bottle hasn't moved by noon": "if your pill bottle hasn't moved by noon every day",
    "If my pill bottle doesn't move by 8 in the evening, text me": "if your pill bottle hasn't moved by 8 pm every day",
    "Tell me if the fridge hasn't been opened by 10": "if the fridge hasn't been open by 10 am every day",
    "Alert me if nothing moves for 3 hours during the day": (
        "when nothing has moved for three hours between 8 am and 6 pm"
    ),
    "Tell me if my keys are gone for more than an hour": "when your keys haven't been in view for an hour",
    "Tell me if someone stays at the door for two minutes": "when someone stays at the front door for two minutes",
    "Tell me if the fridge is open for five": "when the fridge stays open for five minutes",
    "Warn me if the stove is left on for more than half an hour": "when the stove stays on for 30 minutes",
    "Tell me when someone opens the refrigerator": "when the fridge is opened",
    "Tell me when the stove is turned off": "when the stove is turned off",
    "Tell me if the stove is still on after 11 pm": "when the stove is on between 11 pm and 6 am",
    "Send me the daily brief at 8": "the daily brief at 8 am every day",
    "Give me a summary every evening at 7": "the daily brief at 7 pm every day",
}


def test_request_is_echoed_in_full_and_creates_a_rule(container, ask):
    actual = {}
    for request in READ_BACKS:
        actual[request] = ask(request).text.removesuffix(".").split(" ", 3)[-1]
        for rule in container.alert_rules.list_rules():
            assert actual[request] in container.alert_rules.describe_rule(rule.spec)
            container.alert_rules.cancel_rule(rule.id)
            break
        else:
            actual[request] += " (not set)"
    assert actual == READ_BACKS


REFUSED_PARTS = {
    "Tell me if a stranger comes": '"a stranger"',
    "Tell me if she falls": '"falls"',
    "Alert me when my wife gets home": '"my wife"',
    "Tell me if the dog barks": '"barks"',
    "Tell me if someone comes to the garage": "where the garage is",
    "Tell me if someone comes carrying a ladder": '"carrying a ladder"',
    "Tell me when a red car arrives": '"red"',
    "Tell me when my gizmo moves": "your gizmo looks like",
    "Tell me if the window is open for ten minutes": "the window looks like when open",
    "Tell me if nobody comes": "a deadline",
    "Tell me if anyone comes after 25:00": "not a time of day",
    "Tell me if anyone comes unless it is Sunday": "unless",
    "Send me a brief every day": "a time",
}


def test_unsupported_request_names_the_clause_and_creates_no_rule(container, ask):
    replies = {request: ask(request).text for request in REFUSED_PARTS}
    assert [text for request, text in replies.items() if REFUSED_PARTS[request] not in text] == []
    assert all("I've set nothing" in text for text in replies.values())
    assert container.alert_rules.list_rules() == []


def test_partial_rule_is_created_only_after_confirmation(container, ask):
    request = "Tell me if a stranger comes after 10 pm"
    assert ask(request).text.endswith("Shall I tell you when someone appears between 10 pm and 6 am instead?")
    ask("No")
    ask("Yes")
    assert container.alert_rules.list_rules() == []
    ask(request)
    assert ask("Yes please").text == "I'll tell you when someone appears between 10 pm and 6 am."


def test_rule_for_tonight_expires(container, ask):
    assert "between 6 pm and 6 am (until" in ask("Tell me if anyone comes tonight").text
    assert container.alert_rules.list_rules()[0].spec.expires


def test_question_with_a_request_prefix_creates_no_rule(container, ask):
    clauses = (
        "when the cup moved", "if anyone is there", "if anything is missing", "when I put the wallet down",
        "if anyone came after 10 pm", "if the fridge is open", "if the bag has moved today", "when the dog left",
        "when the fridge was last opened", "if anyone has been in the kitchen this morning",
    )  # fmt: skip
    assert [clause for clause in clauses if "set nothing" in ask(f"Tell me {clause}").text] == []
    assert container.alert_rules.list_rules() == []


def test_conditional_rule_is_created_only_after_confirmation(container):
    conversation, rules = Conversations(container).get("tab"), container.alert_rules
    for reply, expected_count in (("No", 0), ("What do you see?", 0), ("Yes", 1)):
        prompt = conversation.ask("Tell me if anyone comes after ten")
        assert (prompt.text, prompt.asks) == ("Shall I tell you when someone appears between 10 pm and 6 am?", True)
        assert rules.list_rules() == []
        conversation.ask(reply)
        assert len(rules.list_rules()) == expected_count
    assert conversation.ask("Tell me when the bag moves").text == "I'll tell you when the bag moves."


DESCRIBED_REPLIES = {
    "Tell me when a red parcel appears": "I'll tell you when a red parcel appears.",
    "Tell me when a red car arrives": "I'll tell you when a red car appears.",
    "Tell me if someone takes my leather bag": "I'll tell you when a leather bag leaves the picture.",
    "Let me know if a pumpkin appears": "I'll tell you when an object that looks like a pumpkin appears.",
    "Tell me when a big parcel appears": 'I can\'t check the "big"',
    "Tell me when the plumber comes": "I've set nothing",
    "Tell me when Alice appears": "I've set nothing",
    "Tell me when a tall man appears": "People stay anonymous",
    "Tell me when my gizmo moves": "your gizmo looks like",
}


def test_description_is_accepted_only_if_appearance_can_verify_it(app_context, container, ask):
    change_settings(app_context, {"detect": {"open_vocabulary": True}})
    replies = {request: ask(request).text for request in DESCRIBED_REPLIES}
    assert [text for request, text in replies.items() if DESCRIBED_REPLIES[request] not in text] == []
    assert [rule.spec.is_described for rule in container.alert_rules.list_rules()] == [True] * 4


def test_rules_are_listed_and_cancelled(container, ask):
    for request in ("if anyone comes", "Tell me when my keys move", "Watch the bag", "Watch the laptop", "Cancel that"):
        ask(request)
    assert ask("What are you watching for?").text == (
        "I'll tell you when someone appears, when your keys move and when the bag moves."
    )
    assert ask("Cancel the watch").text.startswith("Which one?")
    assert ask("Stop watching the backpack").text == "I won't tell you when the bag moves."
    ask("Send me the daily brief at 8")
    assert ask("Stop the daily brief").text == "I won't give you the daily brief at 8 am every day."
    assert ask("Cancel all watches").text == "I've cancelled two watches."
    assert container.alert_rules.list_rules() == []


def test_unread_alerts_are_reported_once(app_context, ask):
    assert ask("Did I miss any alerts?").text == "No, you have no unread alerts."
    AlertRepository(app_context.database).add_alert(Alert("Someone arrived.", START + 3000, START + 3000, "hall"))
    answer = ask("Did I miss any alerts?")
    assert answer.text == "Yes, one unread alert. Ten minutes ago: Someone arrived."
    assert (answer.count, answer.evidence[0].start) == (1, START + 3000)
    assert [ask(question).count for question in ("Any new alerts?", "Were there any alerts today?")] == [0, 1]
