"""The labels that start a line of a prompt or a reply, such as "Question 2:" and "**Answer:**"."""

import re

PROMPT_READ = 8000
QUESTION_READ = 400
LEAD = r" ?(?:#{2,6} )?[*_]{0,3}"  # one # would start a comment
NUMBER = r" ?#?\d{0,4}"
ANY_LABEL = re.compile(rf"^{LEAD}([^\W\d_]{{1,20}}(?: [^\W\d_]{{1,20}}){{0,2}}){NUMBER}[*_ ]{{0,3}}[:：]", re.M)
PART_OF_A_REPLY = re.compile(
    r"answer|solution|step|reason|explan|thought|note|check|verif|assistant|^[^q]$|^答|^解", re.I
)
REPLY_LABEL = re.compile(rf"\n{LEAD}(?:(?P<speaker>Assistant|ASSISTANT|AI)|A|Answer|Solution)[*_ ]{{0,3}}:")
