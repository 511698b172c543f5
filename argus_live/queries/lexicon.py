"""Maps English nouns to labels, and inflects them."""

from memory.labels import MOVERS, strip_color

_ANYONE = (
    "someone, somebody, anyone, anybody, everyone, everybody, visitor, guest, human, folk, individual, pedestrian,"
    " passerby, passer by, company, caller, soul, body, human being, occupant, figure, face, customer, shopper"
)
_WORDS_BY_LABELS = {
    "person": f"{_ANYONE}, man, woman, guy, lady, gentleman, boy, girl, stranger, intruder, burglar, thief, worker,"
    " nurse, carer, doctor, teacher, staff, employee, grandma, grandpa, gran, granny, brother, sister, toddler,"
    " adult, child, kid, baby, wife, husband, partner, son, daughter, mum, mom, dad, mother, father, friend, neighbour,"
    " neighbor, postman, mailman, courier, roommate, colleague, delivery driver, delivery person",
    "cup": (
        "mug, coffee, tea, teacup, coffee cup, coffee mug, tea cup, tea mug, cuppa, cup of coffee, cup of tea,"
        " mug of coffee, mug of tea, tumbler, beaker"
    ),
    "cup, wine glass": "glass, drinking glass",
    "bottle": "water bottle, bottle of water, plastic bottle, drink bottle, flask, thermos, water",
    "bottle, cup, wine glass": "drink",
    "cell phone": "phone, cellphone, mobile, mobile phone, smartphone, smart phone, iphone, telephone, cell, handset",
    "laptop": "computer, notebook computer, laptop computer, macbook, pc",
    "tv": "television, telly, monitor, screen",
    "remote": "remote control, tv remote, clicker, controller",
    "couch": "sofa, settee, loveseat",
    "dining table": "table, desk, coffee table, tabletop, table top",
    "chair": "seat, armchair, stool",
    "backpack, handbag, suitcase": "bag",
    "backpack": "rucksack, knapsack, back pack, school bag",
    "handbag": "purse, tote, tote bag",
    "suitcase": "luggage, briefcase",
    "book": "novel, notebook, paperback",
    "bowl": "dish",
    "potted plant": "plant, houseplant, pot plant, flowerpot",
    "refrigerator": "fridge",
    "teddy bear": "teddy, stuffed animal, soft toy",
    "sports ball": "ball, football",
    "mouse": "computer mouse",
    "umbrella": "brolly",
    "hair drier": "hair dryer, hairdryer",
    "donut": "doughnut",
    "bicycle": "bike, cyclist",
    "motorcycle": "motorbike, scooter",
    "car": "automobile",
    "truck": "lorry",
    "car, truck": "van",
    "pill bottle": "pills, medication, medicine, meds",
    "airplane": "plane, aeroplane",
    "car, truck, bus, motorcycle, bicycle": "vehicle",
    "dog": "puppy, doggy",
    "cat": "kitten, kitty",
    "cat, dog, bird": "pet",
    "cat, dog, bird, horse, sheep, cow, bear, elephant, zebra, giraffe": "animal",
    "apple, banana, orange": "fruit",
    "keys": "key, keyring, key ring, keychain, key chain, key fob",
}
_OTHER_LABELS = (
    "apple, banana, baseball bat, baseball glove, bed, bench, broccoli, cake, carrot, clock, fire hydrant, fork,"
    " frisbee, hot dog, keyboard, kite, knife, microwave, oven, parking meter, pizza, sandwich, scissors, sink,"
    " skateboard, skis, snowboard, spoon, stop sign, surfboard, tennis racket, tie, toaster, toilet, toothbrush,"
    " traffic light, vase"
)
_UNLABELED = (
    "wallet, glasses, sunglasses, spectacles, watch, can, charger, cable, headphones, earbuds, passport, pen, ring,"
    " card, hat, cap, coat, jacket, shoe, glove, box, parcel, package, letter, plate, kettle, tablet, toy,"
    " case, cover, lid, cape, cane, comb, coin, cash, cord, boot, belt, scarf, sock, shirt, pencil, paper, note,"
    " label, sign, lamp, lock, padlock, duck, doll, mask, mat, map, mail, mop, rug, jug, jar, tin, pot, pan, tape,"
    " tub, tray, towel, torch, brush, button, battery, badge, ticket, bin, basket, bucket, buckle, bell, bolt, hook,"
    " lead, leash, cube, cork, pad, kit, stand, sleeve, strap, holder, opener, cushion, pillow, blanket, candle,"
    " folder, magazine, newspaper, muffin"
)


def _build_lexicon() -> dict[str, frozenset[str]]:
    words = {label: frozenset({label}) for label in (*MOVERS, *_OTHER_LABELS.split(", "))}
    for listing, others in _WORDS_BY_LABELS.items():
        labels = frozenset(listing.split(", "))
        words |= {label: frozenset({label}) for label in labels} | dict.fromkeys(others.split(", "), labels)
    return words | dict.fromkeys(_UNLABELED.split(", "), frozenset())


NOUNS = _build_lexicon()
"""The labels of each noun. Nouns without labels are listed so that they are not parsed as typos or verbs."""

ANYONE = frozenset({"person", *_ANYONE.split(", ")})
"""Nouns for a person that imply no identity."""

APPROXIMATE_NOUNS = frozenset({
    "armchair", "body", "briefcase", "coffee", "coffee table", "controller", "cyclist", "drink", "face", "figure",
    "flask",
    "football", "iphone", "kitten", "macbook", "monitor", "puppy", "scooter", "screen", "seat", "stool", "tea",
    "thermos", "van", "water",
})  # fmt: skip
"""Nouns that are more specific than their labels. A bottle may be "the water", but does not prove "is there water?"."""

CONSUMABLE_WORDS = frozenset({
    "antibiotics", "dose", "drops", "inhaler", "insulin", "medication", "medications", "medicine", "medicines", "meds",
    "pill", "pills", "supplements", "tablet", "tablets", "vitamin", "vitamins",
})  # fmt: skip
"""With these, "take" means to ingest, which the log cannot show."""

CONTENT_NOUNS = CONSUMABLE_WORDS | {"coffee", "drink", "tea", "water"}
"""These match the label of their container. The log holds nothing about its contents."""

PRONOUNS = frozenset({"someone", "somebody", "anyone", "anybody", "everyone", "everybody", "company"})
"""Nouns that take no article."""

DISPLAY_NOUNS = {
    "cell phone": "phone",
    "dining table": "table",
    "potted plant": "plant",
    "sports ball": "ball",
    "tv": "TV",
}
"""The display form of each label that has a different one."""

_IRREGULAR = {
    "person": "people", "man": "men", "woman": "women", "child": "children", "mouse": "mice", "knife": "knives",
    "sheep": "sheep", "passerby": "passersby", "passer by": "passers by", "gentleman": "gentlemen", "wife": "wives",
    "bottle of water": "bottles of water", "luggage": "luggage",
}  # fmt: skip


def is_same_kind(first: str, second: str) -> bool:
    """Whether two labels name one kind of object, whatever their colors: "white fridge" and "refrigerator"."""
    first_labels, second_labels = (NOUNS.get(noun) or {noun} for noun in map(strip_color, (first, second)))
    return first_labels == second_labels


def list_noun_forms(noun: str) -> set[str]:
    """Return the singular and plural of `noun`."""
    return {noun, noun.removesuffix("s") if is_plural(noun) else pluralize(noun)}


def is_plural(noun: str) -> bool:
    noun = noun.partition(" of ")[0]
    return noun in _IRREGULAR.values() or (noun.endswith("s") and not noun.endswith(("ss", "us", "thermos", "'s")))


def pluralize(noun: str) -> str:
    if noun in _IRREGULAR or is_plural(noun):
        return _IRREGULAR.get(noun, noun)
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
