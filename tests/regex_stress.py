"""Builds inputs that make a regular expression backtrack, from the pattern's own syntax tree."""

import random
import time
from math import inf
from re import _constants as opcodes
from re import _parser

INPUT_LENGTH = 1000
"""At this length a quadratic pattern takes milliseconds, a cubic one seconds, and an exponential one for ever."""
SCREENING_LENGTHS = (*range(12, 48, 3), 60, 80, 120, 200)
CONFIRMATION_LENGTHS = (300, 450, 700, INPUT_LENGTH)
"""A match cannot be interrupted, so lengths grow in small steps. Only the slowest input gets the longer ones."""
CPU_TIMEOUT_S = 0.3
MAX_EXPANSIONS = 100
MAX_NESTED_EXPANSIONS = 8
REPEATS = (opcodes.MAX_REPEAT, opcodes.MIN_REPEAT, opcodes.POSSESSIVE_REPEAT)
CATEGORY_SAMPLES = {
    opcodes.CATEGORY_DIGIT: "1",
    opcodes.CATEGORY_NOT_DIGIT: "a ",
    opcodes.CATEGORY_SPACE: " ",
    opcodes.CATEGORY_NOT_SPACE: "a.",
    opcodes.CATEGORY_WORD: "a1",
    opcodes.CATEGORY_NOT_WORD: " .",
}


def find_slow_input(pattern, method):
    """Return an input on which `method`, which is "search" or "fullmatch", exceeds `CPU_TIMEOUT_S`, or None."""
    match, cpu_times = getattr(pattern, method), {}
    for text in sorted(set(generate_inputs(pattern))):
        cpu_times[text] = measure_cpu_time(match, text, SCREENING_LENGTHS)
        if cpu_times[text] == inf:
            return text
    slowest_input = max(cpu_times, key=cpu_times.get, default="")
    return slowest_input if measure_cpu_time(match, slowest_input, CONFIRMATION_LENGTHS) == inf else None


def measure_cpu_time(match, text, lengths):
    """Return the seconds taken on the last of `lengths`, or infinity as soon as one exceeds `CPU_TIMEOUT_S`."""
    for length in lengths:
        start_time = time.thread_time()
        match(text[:length] + "§")  # The suffix forces a mismatch.
        if (cpu_time := time.thread_time() - start_time) > CPU_TIMEOUT_S:
            return inf
    return cpu_time


def generate_inputs(pattern):
    """For each repeat: a prefix that reaches it, followed by its body many times."""
    for prefix, body in find_repeats(_parser.parse(pattern.pattern, pattern.flags), []):
        start = expand_sequence(prefix, 1)[0]
        for unit in expand_sequence(body, MAX_EXPANSIONS):
            yield (start + unit * INPUT_LENGTH)[:INPUT_LENGTH]
            yield ((start + unit) * INPUT_LENGTH)[:INPUT_LENGTH]


def find_repeats(nodes, prefix):
    for index, (opcode, argument) in enumerate(nodes):
        if opcode in REPEATS and argument[1] > 1:
            yield [*prefix, *nodes[:index]], argument[2]
        for child in list_children(opcode, argument):
            yield from find_repeats(child, [*prefix, *nodes[:index]])


def list_children(opcode, argument):
    if opcode is opcodes.BRANCH:
        return argument[1]
    if opcode is opcodes.ATOMIC_GROUP:
        return [argument]
    return [argument[-1]] if opcode in (*REPEATS, opcodes.SUBPATTERN, opcodes.ASSERT, opcodes.ASSERT_NOT) else []


def expand_sequence(nodes, limit):
    """Return up to `limit` strings that match `nodes`, ignoring assertions."""
    texts = [""]
    for opcode, argument in nodes:
        tails = expand_node(opcode, argument, limit)
        texts = list(dict.fromkeys(text + tail for text in texts for tail in tails))
        if len(texts) > limit:
            texts = texts[:1] if limit == 1 else random.Random(0).sample(texts, limit)
    return texts


def expand_node(opcode, argument, limit):
    if opcode in REPEATS:
        minimum, maximum, body = argument
        units = expand_sequence(body, min(limit, MAX_NESTED_EXPANSIONS))
        return [unit * count for count in range(minimum, min(maximum, max(minimum, 2)) + 1) for unit in units]
    if opcode in (opcodes.BRANCH, opcodes.SUBPATTERN, opcodes.ATOMIC_GROUP):
        return [text for child in list_children(opcode, argument) for text in expand_sequence(child, limit)]
    if opcode in (opcodes.ANY, opcodes.NOT_LITERAL) or (opcode is opcodes.IN and argument[0][0] is opcodes.NEGATE):
        return list("a1 .")
    if opcode is opcodes.IN:
        return [text for member in argument for text in expand_node(*member, limit)]
    if opcode is opcodes.CATEGORY:
        return list(CATEGORY_SAMPLES[argument])
    if opcode is opcodes.RANGE:
        return [chr(argument[0])]
    return [chr(argument) if opcode is opcodes.LITERAL else ""]
