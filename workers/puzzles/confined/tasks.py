"""How each task of Reasoning Gym 0.1.25 is graded.

The library's scorer decides wherever it has a puzzle to play through, and is sound once the answer has the task's form.
Its credit for near misses, for text that contains the gold and for merely answering is dropped. The other rules take
the place of scorers that run the answer as Python, pay wrong answers or reject right ones.
"""

from __future__ import annotations

import json
import re

from workers.puzzles.confined import boards, formulas, logic, values
from workers.puzzles.confined.entries import GOLD, Rule, by_library, with_unique_keys

_FLOOR = 0.05
"""What the library pays for any answer in the right form, in the tasks whose higher scores measure progress."""
_LOCK = ("buttons", "initial_state", "initial_value", "target_value")
_JSON_LIST = r"(?s)\[.*\]"


def _each(rule: Rule, tasks: str) -> dict[str, Rule]:
    return dict.fromkeys(tasks.split(), rule)


def _series(move: str) -> str:
    """Moves with the same mark, or none, between all of them."""
    return rf"{move}(?:(\s*(?:[,→]|->)\s*|\s*){move}(?:\1{move})*)?"


def _json_keys(answer: str) -> list[str]:
    return [key for key, _ in json.loads(answer, object_pairs_hook=list)]


DEFAULT: Rule = values.same_value
"""For the tasks whose scorer only compares the answer with the gold."""

RULES: dict[str, Rule] = {
    # The library decides.
    "complex_arithmetic": by_library("result", form=r"(?!.*\d +\d)[-+.\dij() e]+"),
    "cryptarithm": with_unique_keys(by_library("words_letters", "result_letters"), re.compile(r"[A-Z]").findall),
    "graph_color": with_unique_keys(by_library("puzzle", control="{}"), _json_keys),
    "jugs": by_library("puzzle", form=_JSON_LIST),
    "kakurasu": by_library("row_sums", "col_sums", "n_rows", "n_cols", form=r"[01\s,|\[\]]+"),
    "palindrome_generation": by_library("letters"),
    "power_function": by_library(GOLD, form=values.NUMBER),
    "prime_factorization": by_library(GOLD, form=r"\d+(?:\s*×\s*\d+)*"),
    "rubiks_cube": by_library("cube_size", "scramble_moves", form=r"(?s)(?!.*\d{3})[\w'\s]+", control="U"),
    "sokoban": by_library("gamestr", form=_series("[LRUD]")),
    "word_ladder": by_library("start_word", "end_word"),
    **_each(by_library("solution", form=_JSON_LIST), "group_anagrams palindrome_partitioning"),
    **_each(by_library(GOLD), "path_star sentence_reordering"),
    # It also pays for progress: the share of the boxes that are delivered, or a solution that is not the shortest.
    "boxnet": by_library("initial_state", form=_JSON_LIST, partial_above=_FLOOR, control="[]"),
    "knight_swap": by_library("is_possible", "board", "pieces", "start_turn", partial_above=_FLOOR),
    "quantum_lock": by_library(GOLD, *_LOCK, form=_series("[A-Ca-c]"), partial_above=_FLOOR),
    "shortest_path": by_library(GOLD, "matrix", partial_above=_FLOOR),
    "tower_of_hanoi": by_library("num_disks", "num_pegs", "start_peg", "target_peg", partial_above=_FLOOR),
    # It runs the answer as Python.
    "countdown": formulas.countdown,
    "puzzle24": formulas.puzzle24,
    "polynomial_multiplication": formulas.polynomial,
    **_each(formulas.antiderivative, "simple_integration intermediate_integration"),
    **_each(values.same_text, "binary_matrix spiral_matrix string_insertion"),
    "n_queens": boards.queens,
    # It pays wrong answers in full, or rejects right ones.
    "advanced_geometry": values.measure,
    "bitwise_arithmetic": values.same_integer,
    "coin_flip": values.probability,
    "decimal_arithmetic": values.decimal,
    "fraction_simplification": values.same_fraction,
    "gsm_symbolic": values.same_quantity,
    "knights_knaves": values.same_roles,
    "letter_jumble": values.unscrambled_words,
    "number_format": values.chosen_number,
    "polynomial_equations": values.roots,
    "pool_matrix": values.pooled_matrix,
    "propositional_logic": logic.conclusion,
    "rush_hour": boards.rush_hour,
    "survo": boards.survo,
    "time_intervals": values.same_duration,
    "tsumego": boards.best_capture,
    "word_sorting": values.same_words,
    **_each(values.same_letters, "figlet_font needle_haystack"),
    **_each(boards.latin_square, "sudoku mini_sudoku futoshiki"),
    **_each(values.same_data, "codeio game_of_life list_functions"),
    **_each(values.same_list_of_numbers, "number_filtering number_sorting"),
    **_each(values.same_text, "arc_agi rearc base_conversion bf game_of_life_halting spell_backward"),
    **_each(values.same_text_or_nothing, "ab string_manipulation"),
}
