"""Each type of constraint, as a function of the reply and of the arguments that rows give it.

A rule checks what the mix's prompt asks for, also where the mix's own verifier checks something else.
"""

from __future__ import annotations

from collections.abc import Callable

from workers.instructions import rules
from workers.instructions.language import is_in
from workers.instructions.reply import fold, words_of
from workers.instructions.rules import count, same

Rule = Callable[..., object]

_OPTIONS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_STARS = r"\*\*\*"

_IFEVAL: dict[str, Rule] = {
    "change_case:capital_word_frequency": lambda r, capital_relation, capital_frequency: count(
        rules.capital_words(r), capital_relation, capital_frequency
    ),
    "change_case:english_capital": lambda r: r.text.isupper() and is_in(r.text, "en", expected=True),
    "change_case:english_lowercase": lambda r: r.text.islower() and is_in(r.text, "en", expected=True),
    "combination:repeat_prompt": lambda r, prompt_to_repeat: rules.repeats_then_answers(r, prompt_to_repeat),
    "combination:two_responses": rules.has_two_responses,
    "detectable_content:number_placeholders": lambda r, num_placeholders: count(
        rules.placeholders(r), "at least", num_placeholders
    ),
    "detectable_content:postscript": rules.has_postscript,
    "detectable_format:constrained_response": lambda r: rules.chooses_one(r, _OPTIONS),
    "detectable_format:json_format": lambda r: rules.is_json(rules.without_fence(r.text)),
    "detectable_format:multiple_sections": lambda r, section_spliter, num_sections: count(
        rules.sections(r, section_spliter), "at least", num_sections
    ),
    "detectable_format:number_bullet_lists": lambda r, num_bullets: count(rules.bullets(r), "exactly", num_bullets),
    "detectable_format:number_highlighted_sections": lambda r, num_highlights: count(
        rules.highlights(r), "at least", num_highlights
    ),
    "detectable_format:title": rules.has_title,
    "keywords:existence": lambda r, keywords: all(any(r.mentions(word)) for word in keywords),
    "keywords:forbidden_words": lambda r, forbidden_words: not any(any(r.uses(word)) for word in forbidden_words),
    "keywords:frequency": lambda r, keyword, relation, frequency: count(r.mentions(keyword), relation, frequency),
    "keywords:letter_frequency": lambda r, letter, let_relation, let_frequency: count(
        range(r.text.lower().count(letter.lower())), let_relation, let_frequency
    ),
    "language:response_language": lambda r, language: is_in(r.text, language),
    "length_constraints:nth_paragraph_first_word": lambda r, num_paragraphs, nth_paragraph, first_word: (
        rules.starts_with(rules.paragraph(r, nth_paragraph, num_paragraphs), first_word)
    ),
    "length_constraints:number_paragraphs": lambda r, num_paragraphs: r.parts(_STARS, num_paragraphs),
    "length_constraints:number_sentences": lambda r, relation, num_sentences: count(
        r.sentences, relation, num_sentences
    ),
    "length_constraints:number_words": lambda r, relation, num_words: count(r.words(), relation, num_words),
    "punctuation:no_comma": lambda r: not any(comma in r.text for comma in ",，،"),
    "startend:end_checker": lambda r, end_phrase: r.folded.rstrip('"”').endswith(fold(end_phrase).strip()),
    "startend:quotation": rules.is_quoted,
}

_ADDED_FOR_TRAINING: dict[str, Rule] = {
    "copy:copy": lambda r, prompt_to_repeat: same(r.text, prompt_to_repeat),
    "copy:copying_multiple": lambda r, prompt_to_repeat, N: (
        set(map(fold, r.parts(r"\*{6}", N))) == {fold(prompt_to_repeat.strip())}
    ),
    "copy:copying_simple": lambda r, prompt_to_repeat: same(r.text, prompt_to_repeat),
    "copy:repeat_phrase": rules.varies_phrase,
    "count:count_increment_word": lambda r, keyword1, keyword2: (
        count(r.mentions(keyword1), "exactly", 1) and count(r.mentions(keyword2), "exactly", 2)
    ),
    "count:count_unique": rules.has_no_repeats,
    "count:counting_composition": rules.is_composed,
    "count:lowercase_counting": lambda r, N: count(r.matches(r"[a-z](?<!\w.)(?<!\w['’].)[a-z]*\b"), "at most", N),
    "detectable_format:bigram_wrapping": rules.is_in_bigrams,
    "detectable_format:sentence_hyphens": lambda r: not r.has_spaced_sentences,
    "detectable_format:square_brackets": lambda r: rules.is_wrapped(r, r"\[[^\s\[\]]+\]"),
    "first_word:first_word_answer": lambda r, first_word: rules.starts_with(r.folded, first_word),
    "first_word:first_word_sent": rules.each_starts_with,
    "keywords:exclude_word_harder": lambda r, keyword: not any(r.uses(keyword)),
    "keywords:keyword_specific_position": rules.has_word_at,
    "keywords:no_adjacent_consecutive": rules.avoids_consecutive_initials,
    "keywords:palindrome": rules.has_palindrome,
    "keywords:start_end": rules.starts_as_it_ends,
    "keywords:word_count_different_numbers": lambda r, keyword, frequency: count(
        r.mentions(keyword), "exactly", frequency
    ),
    "keywords:word_once": lambda r, keyword: count(r.mentions(keyword), "exactly", 1),
    "last_word:last_word_answer": lambda r, last_word: [r.last_word] == words_of(last_word),
    "last_word:last_word_sent": rules.each_ends_with,
    "letters:letter_counting": lambda r, relation, N: count(r.matches(r"[^\W\d_]"), relation, N),
    "letters:letter_counting2": _IFEVAL["keywords:letter_frequency"],
    "new:copy_span_idx": rules.copies_span,
    "paragraphs:paragraphs": lambda r: r.parts(_STARS, 2),
    "paragraphs:paragraphs2": lambda r: rules.paragraph(r, 1, 2),
    "punctuation:punctuation_dot": lambda r: "." not in r.text,
    "punctuation:punctuation_exclamation": lambda r: not any(mark in r.text for mark in "!！"),
}

_TULU_3: dict[str, Rule] = {
    "validate_choice": rules.chooses_one,
    "validate_end": lambda r, end_phrase: r.text.endswith(end_phrase.strip()),
    "validate_forbidden_words": _IFEVAL["keywords:forbidden_words"],
    "validate_frequency_capital_words": lambda r, quantifier, N: count(rules.capital_words(r), quantifier, N),
    "validate_highlighted_sections": lambda r, N: count(rules.highlights(r), "at least", N),
    "validate_json_format": lambda r: rules.is_json(r.text),
    "validate_lowercase": lambda r: r.text == r.text.lower(),
    "validate_no_commas": _IFEVAL["punctuation:no_comma"],
    "validate_paragraphs": lambda r, N, i, first_word: rules.starts_with(rules.paragraph(r, i, N), first_word),
    "validate_placeholders": lambda r, N: count(rules.placeholders(r), "at least", N),
    "validate_quotation": rules.is_quoted,
    "validate_repeat_prompt": lambda r, original_prompt: rules.repeats_then_answers(r, original_prompt),
    "validate_response_language": _IFEVAL["language:response_language"],
    "validate_sections": lambda r, section_splitter, N: count(range(r.text.count(section_splitter)), "exactly", N),
    "validate_title": rules.has_title,
    "validate_two_responses": rules.has_two_responses,
    "validate_uppercase": lambda r: r.text == r.text.upper(),
    "validate_word_constraint": lambda r, quantifier, N: count(r.words(), quantifier, N),
    "verify_bullet_points": lambda r, N: count(rules.bullets(r), "exactly", N),
    "verify_keyword_frequency": lambda r, word, N: count(r.uses(word), "exactly", N),
    "verify_keywords": lambda r, keyword_list: all(any(r.mentions(word)) for word in keyword_list),
    "verify_letter_frequency": lambda r, letter, N: r.text.count(letter) == N,
    "verify_paragraph_count": lambda r, N: r.parts(r"\* \* \*", N),
    "verify_postscript": rules.has_postscript,
    "verify_sentence_constraint": lambda r, quantifier, N: count(r.sentences, quantifier, N, slack=1),
}

RULES = _IFEVAL | _ADDED_FOR_TRAINING | _TULU_3
