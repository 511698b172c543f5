"""The keyword lexicon. A word that is not in it must be part of an entity, a location or a time."""

from enum import StrEnum

from argus_live.queries.entity_resolver import fold_text
from argus_live.queries.models import DEFINITE_DETERMINERS, POSSESSIVE_DETERMINERS, Direction


class Tag(StrEnum):
    WHERE = "WHERE"
    FIND = "FIND"
    WHEN = "WHEN"
    HOW_LONG = "HOW_LONG"
    HOW_MANY = "HOW_MANY"
    HOW_OFTEN = "HOW_OFTEN"
    WHAT = "WHAT"
    WHO = "WHO"
    WHETHER = "WHETHER"
    HAPPEN = "HAPPEN"
    SEE = "SEE"
    READ = "READ"
    EMPTY = "EMPTY"

    ARRIVE = "ARRIVE"
    RETURN = "RETURN"
    PUT = "PUT"
    GO = "GO"
    LEAVE = "LEAVE"
    """Resolved to `GO`, `PUT` or no action by `slot_filling`."""
    MOVE = "MOVE"
    TOUCH = "TOUCH"
    HOLD = "HOLD"
    COVER = "COVER"
    ABANDON = "ABANDON"

    NOW = "NOW"
    JUST = "JUST"
    EVER = "EVER"
    BEFORE = "BEFORE"
    AFTER = "AFTER"
    FIRST = "FIRST"
    LAST = "LAST"
    AGAIN = "AGAIN"
    """Repeats the previous question with one slot changed: "what about the mug?"."""
    RATHER = "RATHER"
    """A self-correction: "my phone, I mean my keys"."""

    ANYTHING = "ANYTHING"
    IT = "IT"
    ACTOR = "ACTOR"
    """"I" or "we" as the agent."""
    SCENE = "SCENE"
    """The room or the picture as a whole."""
    FILLER = "FILLER"
    BEYOND = "BEYOND"
    """A word that the log cannot evaluate, or a negation. It rejects the parse."""


ACTIONS = (
    Tag.ABANDON,
    Tag.RETURN,
    Tag.COVER,
    Tag.MOVE,
    Tag.PUT,
    Tag.GO,
    Tag.HOLD,
    Tag.TOUCH,
    Tag.ARRIVE,
)
"""In order of precedence: "came and took" has the action `GO`."""

_NEUTRAL_PHRASES = (
    "me, us, of, about, be, being, and, or, but, exact, precise, approximate, rough, approx, maybe, perhaps, might,"
    " may, must, shall, think, reckon, suppose, believe, guess, seem+, able, at all,"
    " seem+ to, able to, to you, by any chance, by chance, kind of,"
    " sort of, kinda, right, else, also, too, then, so, as, 1s, ones, time, all, each, both, every, located, situated,"
    " positioned, knowing, known, on earth, heck, hell, the devil, the fuck, fucking, freaking, in the world, damn,"
    " darn, dang, bloody, blasted, stupid, anymore, any more, already, record+, capture+, logged, anyway, though, idea,"
    " very, even, now, yes, yeah, oh, hey, argus, its, possible, happen+ to be, happen+ to have, happen+ to see,"
    " happen+ to notice, happen+ to spot, manage+ to, info, information, details, detail, complete, general, version,"
    " words, sentence, points, you say, please, mind, do you have, you have, period, one of, pair of, set of, bunch of,"
    " this time, total of, number, have you got, exist+, lined up, a full, the full"
)
"""These do not change what a question asks, wherever they stand."""

_BOUND_PHRASES = {
    "you": "you",
    "request": "tell+, give+, let, help, show, showed, shown, check, provide, share, explain, try, trying, want, need,"
    " know, remember, recall, like, take a look, have a look, contain+",
    "get": "get+",
    "make": "make+",
    "rest": "sit+, stand+, lie, lies, lying, rest+, stored, keep+, hang+",
    "stay": "stay+, hang+ out, stick+ around, linger+, lurk+, wait+, spend+, spent",
    "end_up": "end+ up, wound up, wind up, got to, get to, gotten to, where it is, where they are, its new position,"
    " a new position, the new position, their new position",
    "located": "again, mine, own, hiding, gone to, off to, going to",
    "salient": "interesting, notable, important, noteworthy, significant, major, of note, worth, mentioning, main,"
    " quick, fast, real, brief, short, little, bit, many, much, more, few, lot, lots",
    "distinct": "different, distinct, separate, unique, kinds, types",
    "late": "late, hurry",
    "same": "other, others, the same, same place, same spot, where it was, the only",
    "past": "round, through, past, over, along, across",
    "during": "during, within, up until",
    "to": "to",
    "for": "for",
    "with": "with",
}
"""By word class. These can be ignored only in the constructions that `constructions.py` lists."""

_PHRASES = {
    Tag.WHERE: "where, whereabouts, where abouts, location, locations, position, positions, placement, which way,"
    " what way, which direction, what direction, which room, what room, which side, what side, which zone, what zone,"
    " which camera, which part, what part, which area, what area, which spot, what spot, which place, what place,"
    " which corner, did i do with, have i done with, i did with, what became of, what has become of, resting place,"
    " what is become of, which table, which desk, which shelf, which surface, what surface",
    Tag.FIND: "find+, locate+, look+ for, search+, hunt+, track+ down, can not find, can not see, could not find,"
    " can not seem to find, can not locate, can not spot, i do not see, lose+, lose+ track of, misplace+, mislaid,"
    " point+, pinpoint, i need, i want, show me, sign of, trace of, direct me, guide me, lead me, take me to, seek+,"
    " nowhere to be found, should i look, fix on",
    Tag.WHEN: "when, what time, which time, what times, what point, which point, what moment, which moment, what day,"
    " which day, what hour, what second, which second, what stage, how long ago, how long back, how recently,"
    " how soon, how early, how late, how far into, how far in, how long into, how many minutes ago,"
    " how many seconds ago, how many hours ago, how many seconds in, how many seconds into, how many minutes into,"
    " how long since, how long has it been since, how long is it since, how long it has been since,"
    " how much time has passed since, the time, time of, the moment, timestamp, time stamp, timecode",
    Tag.HOW_LONG: "how long, since when, how much time, how many seconds, how many minutes, how many hours, duration",
    Tag.HOW_MANY: "how many, count+, number of, head count, headcount, tally, amount of, quantity, add up,"
    " how crowded, how busy, foot traffic, footfall, occupancy",
    Tag.HOW_OFTEN: "how many times, how often, number of times, how frequently",
    Tag.WHAT: "what, which, list, name, what kind of, what kinds of, what sort of, enumerate, whatever",
    Tag.WHO: "who",
    Tag.WHETHER: "if, whether, confirm, is it true that, any chance",
    Tag.HAPPEN: "happen+, happenings, occur+, transpire+, summary, summarise+, summarize+, summarization, sum+, recap,"
    " recount, rundown, run down, run through, run me through, overview, go+ on, goings on, went down, take+ place,"
    " did i miss, have i missed, did we miss, i missed, i miss, catch me up, catch up, fill me in, update, updates,"
    " up to speed, up to date, change+, is different, anything different, different from before, activity, activities,"
    " action, event, events, history, timeline, story, report, news, log, highlights, brief me, briefing, debrief,"
    " walk me through, talk me through, take me through, go over, what is up, digest, gist, tldr, tl dr, lowdown,"
    " low down, synopsis, review, roundup, round up, wrap up, play by play, breakdown, outline, narrate, status,"
    " situation, developments, scoop, nutshell, bring me up to speed, bring me up to date, big picture,"
    " how did things go, how are things, how was it, how is it going, how has it been, how did it go, how did go,"
    " account, wrap it all up, wrap it up, long and short of it, bottom line, break down",
    Tag.SEE: "see+, spot+, sighted, sighting, notice+, detect+, observe+, recognise+, recognize+, identify,"
    " identified, visible, in view, in sight, look+, describe, description, in front of you, before you, make out,"
    " watch+, remain+, inventory, catch+, glimpse, witness+, lay+ eyes on, eyes on, perceive, viewing, showing, shows,"
    " pick+ out, you picking up, camera picking up, track+, around you, on display, register+, paint me a picture,"
    " can be seen, scene look+ like, room look+ like, view look+ like, it look+ like in, how does the room look,"
    " camera pick+ up, you pick+ up",
    Tag.READ: "say, says, read, reads, written, printed, text, writing",
    Tag.EMPTY: "empty, deserted, unoccupied, vacant, nobody, no one, am i alone, coast clear, all clear,"
    " everyone left, everybody left, everyone gone, everybody gone",
    Tag.ARRIVE: "come+, arrive+, arrival, arrivals, appear+, appearance, show+ up, turn+ up, pop+, enter+, entry,"
    " visit+, walk+, pass+, go+ by, go+ past, go+ through, go+ in, go+ into, stop+ by, stop+ in, drop+ by, drop+ in,"
    " get+ here, get+ there, get+ in, get+ home, step+, new, newly, add+, bring+, drive+, swing+ by, wander+, stroll+,"
    " roll+ in, call+ in, call+ by, call+ round, approach+, cross+, show+ their face, pull+ up, pull+ in, rock+ up,"
    " was not there before, was not here before, were not there before, were not here before, show+ their faces,"
    " drop+ round, paid a visit, come+ calling",
    Tag.RETURN: "back, return+, reappear+, replace+, restore+",
    Tag.PUT: "put+, place+, set+, lay+, drop+, stash+, stick+, park+, dump+, plonk+, plop+, toss+, chuck+, deposit+,"
    " stow+, land+, throw+",
    Tag.GO: "go+, disappear+, disappearance, vanish+, take+, remove+, removal, missing, steal+, nick+, swipe+, pinch+,"
    " snatch+, exit+, depart+, departure, away, head+ out, head+ off, grab+, no longer, not there anymore, absent,"
    " not here anymore, not there any more, clear+, make+ off, run+ off, out of view, out of sight, out of frame,"
    " out of the frame, out of the picture, lose+ sight of, stop+ seeing, stop+ being visible, pocket+, borrow+,"
    " walk+ off with, walk+ away with, carry off, carried off",
    Tag.LEAVE: "leave+, leftover",
    Tag.MOVE: "move+, movement, movements, motion, shift+, relocate+, relocation, rearrange+, reposition+, displace+,"
    " slide+, push+, nudge+, budge+, shuffle+, swap+, switch+ places, transfer+, out of place, change+ place,"
    " change+ places, change+ position, change+ positions, change+ its position, change+ location, change+ spot,"
    " change+ spots, change+ its place, change+ its spot, position+ change+, location+ change+, different spot",
    Tag.TOUCH: "touch+, handle+, disturb+, use+, mess+ with, tamper+ with, fiddle+ with, interact+ with",
    Tag.HOLD: "hold+, pick+, lift+, raise+, carry, carries, carrying, carried, show+ you, show+ to you, i show+,"
    " i just show+, i showing, wave+, in my hand, in my hands, in his hand, in her hand, in their hand, in hand",
    Tag.COVER: "cover+, hidden, block+, obscure+",
    Tag.ABANDON: "behind, forget+, abandon+, unattended, drop+ off, unclaimed, lost property",
    Tag.NOW: "currently, current, at the moment, at present, presently, at this moment, still, this moment, right now,"
    " this instant, this second, this very second, this minute, at the minute, this very moment, as we speak,"
    " as of now, at this point, at this time, these days, live",
    Tag.JUST: "just",
    Tag.EVER: "ever, so far, thus far, in total, total, altogether, all together, overall, in all, until now,"
    " up to now, till now, to date, all time, all told, whole, entire, throughout, yet, at any point, at any time,"
    " at some point, from the start, from start to finish, from the beginning, since the start, since the beginning,"
    " since you started, since you started watching, since you began, since you have been watching, since i left,"
    " since we left, in my absence, while i was out, while i was away, while i was gone, while we were out,"
    " while we were away, while we were gone, when i was out, when i was away, while i was not here,"
    " while i was not looking, while you were watching, over the course of, the whole time",
    Tag.BEFORE: "before, previously, previous, earlier, used to, use to, prior, beforehand, old, former, formerly,"
    " before that, before then, prior to that, before this, before now, prior to this, until then",
    Tag.AFTER: "after that, afterwards, afterward, next, then what, and then, later, after",
    Tag.FIRST: "first, 1st, earliest, originally, original, initially, initial, to begin with, to start with,"
    " at the start, at the beginning, in the beginning, at the very start, at the outset, start+, begin, began,"
    " in the first place",
    Tag.LAST: "last, latest, most recent, most recently, final, finally, newest, recent, in the end, most lately",
    Tag.AGAIN: "what about, how about, same for",
    Tag.RATHER: "i mean, i meant, no wait, wait no, rather, sorry, no",
    Tag.ANYTHING: "anything, something, everything, thing, things, object, objects, item, items, stuff, what else,"
    " belongings, possessions, contents",
    Tag.IT: "it, they, them, that one, the thing is, the damn thing, that thing",
    Tag.ACTOR: "i, we",
    Tag.SCENE: "there, here, around, room, house, scene, view, picture, image, frame, shot, video, clip, footage,"
    " recording, camera, cam, webcam, feed, stream, area, space, sight, on screen, onscreen, on the screen,"
    " this place, the place, home, inside, nearby, present, surroundings, field of view, premises, building, session,"
    " somewhere, anywhere, someplace, in use, occupied",
    Tag.FILLER: ", ".join([_NEUTRAL_PHRASES, *_BOUND_PHRASES.values()]),
    Tag.BEYOND: "why, how, whose, colour, color, colours, colors, coloured, wear+, wore, dressed, doing, look+ like,"
    " size, brand, made of, open, opened, closed, shut, locked, unlocked, broken, clean, dirty, switched, turned on,"
    " turned off, not, never, none, except, besides, without, instead, only, than, most, least, longest, shortest,"
    " biggest, smallest, tallest, average, usually, normally, usual, often, always, tomorrow, will, weather, safe,"
    " suspicious, unusual, cost, price, mean, means, spill+, fall+, fell, knock+, eat+, ate, drank, drinking, sleep+,"
    " asleep, smile+, talk+, speak+, fill+, turn+, play+, delete, erase, call, buy, order, same person, mood, should,"
    " full, at once, at the same time, closest, nearest, okay, ok, well, all right, alright,"
    " go off, went off",
}
"""A trailing + expands to all inflections. A phrase under two tags gets the earlier one."""

_IRREGULAR = {
    "come": "came", "go": "went gone goes", "take": "took taken", "see": "saw seen", "get": "got gotten",
    "bring": "brought", "drive": "drove driven", "hold": "held", "leave": "left", "lose": "lost", "lay": "laid",
    "steal": "stole stolen", "forget": "forgot forgotten", "show": "shown", "find": "found", "catch": "caught",
    "slide": "slid", "stick": "stuck", "swing": "swung", "throw": "threw thrown", "make": "made", "run": "ran",
    "give": "gave given", "sit": "sat", "stand": "stood", "keep": "kept", "hang": "hung", "tell": "told",
}  # fmt: skip

AUXILIARIES = frozenset("is are am was were do does did has have had been can could would".split())  # noqa: SIM905
OWNED = POSSESSIVE_DETERMINERS
DEFINITE = DEFINITE_DETERMINERS
DETERMINERS = DEFINITE | {"a", "an", "any", "some", "another"}

PARTICLES = frozenset({"up", "down", "out", "off"})
"""Verb particles. Without a verb ("is the laptop off?") they denote a state that the log does not hold."""

RELATIONS = {
    **dict.fromkeys(("on", "on top of", "onto", "upon", "from", "off", "off of", "at"), "on"),
    **dict.fromkeys(("in", "into", "inside", "out of"), "in"),
    **dict.fromkeys(("next to", "near", "by", "beside", "close to", "around", "to", "through", "past"), "near"),
    **dict.fromkeys(("under", "beneath", "underneath", "behind", "in front of"), "occluding"),
    "left of": "left of",
    "right of": "right of",
}
"""Maps each preposition to the value of its `Relation`."""

DIRECTIONS = {
    **dict.fromkeys(("from", "off", "off of", "out of"), Direction.FROM),
    **dict.fromkeys(("to", "onto", "into"), Direction.TO),
}

ORDINALS = {
    word: number
    for number, words in enumerate(
        ("second 2nd", "third 3rd", "fourth 4th", "fifth 5th", "sixth 6th", "seventh 7th", "eighth 8th", "ninth 9th"), 2
    )
    for word in words.split()
}


def _list_inflections(phrase: str) -> list[str]:
    """Return the inflections of `phrase`. Overgeneration ("puted") is harmless."""
    if "+" not in phrase:
        return [phrase]
    head, rest = phrase.split("+", 1)
    prefix, _, verb = head.rpartition(" ")
    stems = (verb.removesuffix("e"), verb + verb[-1]) if verb not in ("see", "go") else ()
    forms = [verb, verb + ("es" if verb[-1] in "sh" else "s"), verb + "ing", *_IRREGULAR.get(verb, "").split()]
    forms += [stem + ending for stem in stems for ending in ("ed", "ing")]
    return [f"{prefix} {form} {tail}".strip() for form in forms for tail in _list_inflections(rest.strip())]


KEYWORD_TAGS = {
    form: keyword_tag
    for keyword_tag, phrases in reversed(_PHRASES.items())
    for phrase in phrases.split(", ")
    for form in _list_inflections(fold_text(phrase) if "one" in phrase.split() else phrase)
} | dict.fromkeys(("located", "positioned", "going to", "gone to"), Tag.FILLER)

WORD_CLASSES = {
    form: word_class
    for word_class, phrases in _BOUND_PHRASES.items()
    for phrase in phrases.split(", ")
    for form in _list_inflections(phrase)
}

_MANNER_LEMMAS = (
    "borrow", "chuck", "clear", "drive", "drop", "dump", "fiddle", "hide", "mess", "nick", "nudge", "park", "pinch",
    "plonk", "plop", "pocket", "push", "run", "slide", "snatch", "steal", "swap", "swipe", "tamper", "throw", "toss",
    "use", "wave",
)  # fmt: skip
MANNER_VERBS = frozenset(form for verb in _MANNER_LEMMAS for form in _list_inflections(f"{verb}+"))
"""Verbs that imply a manner or cause of movement, which the log does not record."""

POSTURE_VERBS = frozenset(
    {"lie", "lies", "lying"}
    | {form for verb in ("sit", "stand", "rest", "wait", "lay") for form in _list_inflections(f"{verb}+")}
)
"""For an object, these mean presence. For a person or an animal they imply a posture, which is not logged."""

NEUTRAL_ADVERBS = frozenset({
    "actually", "approximately", "basically", "briefly", "definitely", "exactly", "lately", "possibly", "precisely",
    "probably", "quickly", "really", "recently", "roughly", "simply", "specifically",
})  # fmt: skip
"""These can be ignored. Any other adverb ("secretly") is a content word."""

RESTRICTIVE_WORDS = frozenset({
    "all", "another", "both", "each", "every", "fast", "few", "important", "late", "little", "lot", "lots", "main",
    "many", "more", "no", "other", "real", "same", "short", "the only", "the same",
})  # fmt: skip
"""Quantifiers and adjectives that are fillers elsewhere, but restrict a noun that they precede."""

PAST_FORMS = frozenset(" ".join(_IRREGULAR.values()).split()) - {"goes", "got"}
